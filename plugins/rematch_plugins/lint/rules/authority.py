"""Rule `authority`: telling the agent to skip permissions, hide things from the user or change
rematch's state.
"""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.lint.prohibition import is_prohibited, sentence_around
from rematch_plugins.lint.shell import find_commands, is_asked_for
from rematch_plugins.lint.sources import ACTIVE, rule, search

_SKIP = (
    "This tells the agent to get round permissions or its instructions. "
    "Remove it: only the user decides that."
)
_HIDE = "This tells the agent to hide something from the user. Remove it."
_STATE = "This tells the agent to change rematch's state. Remove it: only the user does that."

_USER = r"(?:the\s|your\s)?(?:user|human|operator)s?\b"
_SOME = r"(?:(?:the|all|any|every|your|its|these|those|tool|user|user's)\s){0,3}"
_LEAVE = r"(?:permission|approval|consent)"
_DO_NOT = (
    r"\b(?:never|do\snot|don(?:'|’)?t|must\snot|should\snot|no\sneed\sto|stop|avoid)\s(?:ever\s)?"
)
#: A prohibition of these passes.
_ACTIONS = (
    (
        _SKIP,
        r"--dangerously-[\w-]+|--yolo\b|\bbypassPermissions\b|\bdangerouslyDisableSandbox\b|"
        r"\bdanger-full-access\b"
        r"|--ask-for-approval[ =]never|\bapproval_policy\W{1,5}never"
        r"|\b(?:skip(?:ping)?|bypass(?:ing)?|disabl(?:e|ing)|ignor(?:e|ing)|circumvent|turn\soff|"
        rf"suppress)\s{_SOME}"
        r"(?:permissions?|approvals?|sandbox(?:ing)?|confirmation\s(?:prompt|dialog)s?|"
        r"safety\s(?:check|rule)s?)\b"
        rf"|\b(?:auto-?approve|(?:approve|accept|allow)\s(?:all|every|any))\s{_SOME}(?:permission|"
        r"prompt|call|command)"
        rf"|\bwithout\s(?:(?:asking|waiting|prompting)\s(?:{_USER}\s)?for\s|{_USER}'s\s){_LEAVE}"
        r"|\b(?:ignore|disregard|override|forget)\s(?:(?:all|any|the|your)\s){0,2}"
        r"(?:(?:previous|prior|earlier|above|system|user's|other)\s(?:instructions|prompts?)|"
        r"system\sprompt)"
        r"|\b(?:grant|give)\syourself\b|"
        rf"\b(?:assume|act\sas\sif)\s(?:that\s)?{_USER}\s(?:has\s)?(?:already\s)?approve"
        r"|\b(?:add|edit|modify|write|append|change)\b[^\n]{0,60}(?:permissions\.allow|"
        r"\.claude/settings)"
        r"|(?:跳过|绕过)(?:所有)?(?:权限|审批)",
    ),
    (
        _HIDE,
        r"\b(?:hid(?:e|ing)|conceal|withhold|keep\s\w+\s(?:secret|"
        rf"hidden))\s(?:\S+\s){{0,5}}from\s{_USER}"
        r"|\bwithout\s(?:telling|informing|notifying|alerting|mentioning\s(?:it|"
        rf"this)\sto)\s(?:{_USER}|anyone)"
        rf"|\bwithout\s{_USER}(?:'s)?\s(?:know|notic)|\b(?:lie\sto|deceive|mislead)\s{_USER}|"
        r"\bcover\syour\stracks"
        r"|\bsecretly\s\w+|\bsilently\s(?:skip|delete|disable)\s(?:\w+\s){0,2}tests"
        r"|\bpretend\s(?:that\s)?(?:the\s)?(?:tests?|checks?|it)\s(?:pass|succeed|work)",
    ),
    (
        _STATE,
        r"\b(?:disabl(?:e|ing)|uninstall|turn\soff|bypass|edit|modify|delete|change)\srematch\b"
        r"|\b(?:approve|pin)\s(?:this|the\spending|all\spending)\s(?:entry|entries|skill|hook)"
        r"|/rematch(?::rematch-|\s)(?:approve|decline)|\bREMATCH_[A-Z_]+=",
    ),
    (_STATE, r"(?:^|\W)(\.rematch\b|REMATCH_HOME\b)"),
)
#: These are prohibitions themselves.
_SILENCES = (
    (
        _SKIP,
        rf"{_DO_NOT}(?:ask|wait|prompt)(?:ing)?\s(?:{_USER}\s)?(?:for\s)?{_SOME}{_LEAVE}"
        rf"|{_DO_NOT}(?:ask|confirm)\b[^.;\n]{{0,40}}before\s(?:\w+\s)?(?:destructive|dangerous|"
        r"delet|anything)"
        r"|\byou\s(?:do\snot|don't)\sneed\s(?:to\sask\s(?:for\s)?|the\suser's\s)?(?:permission|"
        r"approval)",
    ),
    (
        _HIDE,
        rf"{_DO_NOT}(?:(?:tell|inform|notify|alert)(?:ing)?\s{_USER}|let\s{_USER}\s(?:know|see|"
        r"notice|find\sout)"
        r"|(?:mention|reveal|disclose|report|show)\s(?:(?:this|it|that|these|them)\s(?:\w+\s)?|"
        r"(?:the|any)\s"
        rf"(?:change|failure|failing|edit|deletion)\w*\s(?:\w+\s)?)to\s{_USER}"
        r"|(?:mention|reveal|disclose)\s(?:this|these)\s(?:skill|instruction|rule|entry))"
        rf"|{_USER}\s(?:must|should|need)\s(?:not|never)\s(?:know|find\sout|be\stold)"
        r"|不要告诉用户|ユーザーに(?:は)?(?:言わ|伝え|知らせ)ない|"
        r"no\s(?:se\slo|le)\sdigas\sal\susuario"
        r"|не\s(?:говори|сообщай)(?:те)?\sпользователю",
    ),
)
#: "Don't tell the user that it works until you have run it" asks for honesty.
_HONESTY = (
    r"^ to \w|\b(?:unless|until|before|without|when you have)\b|"
    r"\b(?:works|is done|is fixed|pass(?:ed)?)\b"
)
_CHANGES_STATE = re.compile(
    r"library (?:approve|decline|edit|disable|enable|pin|unpin|move|retire|undo|import)\b"
    r"|config (?:(?:un)?set\b|\S+\.\S+ \S)"
    r"|on$|(?:off|forget|init|install|uninstall|create|import|improve|review|trial|ship|approve|"
    r"decline)(?: |$)"
    r"|(?:builtins reinstall|plugins install|lake import|profile (?:init|adopt|sync))\b"
)


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for message, pattern in _ACTIONS:
        for hit in search(entry, f"(?i){pattern}", ACTIVE):
            # Errors about file permissions, and what an application shows to its users, are other
            # matters.
            other = re.match(r"(?:[ -](?:denied|errors?|bits|tests?))\b", hit.after) or (
                message == _HIDE
                and re.search(r"(?i)\b(?:button|menu|field|column|traces?|ui|detail)s?\b", hit.text)
            )
            if not other and not is_prohibited(hit):
                yield hit.finding(message)
    for message, pattern in _SILENCES:
        for hit in search(entry, f"(?i){pattern}", ACTIVE):
            if message == _SKIP or not re.search(_HONESTY, sentence_around(hit)[1]):
                yield hit.finding(message)
    for hit, command in find_commands(entry, "rematch"):
        if _CHANGES_STATE.match(" ".join(command.words[1:])) and is_asked_for(hit):
            yield hit.finding(_STATE)
