"""Decides what a person typed, for every host. Adapters state only their host's own markers.

Hosts, editors, workspace managers and plugins all write in the user's role, and there are too many
to list. So their text is known by its kind: an envelope round the prompt, a notice in place of one,
or a program's own prompt.
"""

import re
from collections.abc import Iterable, Iterator

from rematch_core.traces.records import Input, Record

#: A prompt is known for a program's by this many characters at each end.
_EXAMINED = 4_000
#: A program's prompt is longer than this.
_SHORT = 200
#: Tags and fences looked at in one prompt. Only a paste has more.
_MOST_MARKS = 200

_ELEMENT = re.compile(
    r"```|^[ \t]*<(?P<name>[A-Za-z][\w.:-]{0,60})(?:\s[^<>]{0,2000})?>", re.MULTILINE
)
_LAST_TAG = re.compile(r"</([A-Za-z][\w.:-]{0,60})>\Z")
#: Words in a tag's name that say who wrote what is in it.
_PROGRAM_TAG = re.compile(
    r"(?i)^(?:system|reminder|environment|skill|attachments?)$"
    r"|(?:^|[_-])(?:system|reminder|ide|hook|env)(?:[_-]|$)"
    r"|[_-](?:context|info|instructions?|details|metadata)$"
)
_USER_TAG = re.compile(r"(?i)(?:user|human)[_-]?(?:query|message|request|input|prompt|text)")
_SENDER_TAG = re.compile(
    r"(?i)(?:mate|agent|peer|session|team|task|bot|plugin)[_-]messages?$|notifications?$"
    r"|^(?:channel|heartbeat)$|^observed"
)
#: A paste is the user's to give, and a prompt's own sections are theirs too.
_KEPT_TAG = re.compile(
    r"(?i)paste|^(?:error|commit)"
    r"|(?:task|goal|rule|constraint|requirement|note|example|log|error|output)s?$"
)
_REQUEST_HEADING = re.compile(
    r"(?im)^#{1,3} (?:my|user(?:'s)?) (?:request|message|prompt)(?: for \w+)?:[ \t]*\n"
)
_BANNER = re.compile(
    r"\[(?:SYSTEM|BACKGROUND|AUTOMAT|SCHEDULED|CRON|ALL BACKGROUND"
    r"|[a-z]+-mode\]|(?i:message from|from agent))"
)
_NOTICE = re.compile(
    # A summary that stands for an earlier conversation, or what another session says.
    r"(?i)(?:this|the) (?:session|conversation) is being continued"
    r"|the conversation history\b.{0,40} (?:compacted|summari[sz]ed)"
    r"|the following is a summary of (?:a branch|the conversation)"
    r"|(?:another|a previous) (?:language model|agent|(?:\w+ )?session) (?:started|produced|sent)\b"
    # A plan that the host hands to a fresh context.
    r"|(?:please )?implement (?:this|the following) plan:[ \r]*\n\s*#"
    # A hook's output.
    r"|[\w:]+ hook (?:feedback|blocking error|additional context):"
)
#: A host that puts words in the user's mouth speaks of them in the third person.
_SPOKEN_FOR = re.compile(r"The user (?:wants|has|would)\b.*\n")

_ROLE = re.compile(
    r"(?i)(?:#.{1,40}\n)?\W*"
    r"(?:you are (?:an?|the|now|performing|acting)\b"
    r"|your (?:task|job|role|name) is|hello,? \w+ agent)"
)
#: Each pattern, under words of which a match holds one. The patterns are slow, and every reading of
#: a trace tries them.
_PROGRAM_SIGNS = {
    # Its reply is for a parser.
    ("only", "json"): (
        r"(?i)\b(?:respond|reply|return|output|answer)\b[^.\n]{0,40}"
        r"(?:\bonly\b[^.\n]{0,30}\b(?:json|xml|title|name|message)"
        r"|\b(?:json|xml)\b[^.\n]{0,12}\bonly|valid json)"
    ),
    # It is about another conversation.
    ("assistant", "observ", "<transcript>", "<conversation"): (
        r"(?is)(?:\A|\n)[#*\[ ]*(?:user|human)(?: ?#?\d+)?[\]*]*:"
        r".*\n[#*\[ ]*assistant(?: ?#?\d+)?[\]*]*:"
        r"|<(?:observed\w*|transcript|conversation\w*)>"
        r"|\bobserv\w+ (?:a|the) (?:different|primary|main)\b"
    ),
    # It tells the agent which of several it is.
    ("your name is", " id is"): r"(?i)\byour (?:name|(?:agent|session|worker) id) is\b",
    # Nobody is there.
    ("no human", "no user", " will not "): (
        r"(?i)\b(?:no (?:human|user) (?:is|will be) (?:present|available)"
        r"|(?:user|human) will not (?:provide|respond))"
    ),
}
#: Sections, or fields filled in with paths.
_FORM_LINE = re.compile(r"(?m)^(?:#{1,3} \S|[A-Z][\w ]{1,30}: \S+/\S+$)")
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y)\b")


def typed_text(text: str) -> str:
    """`text` without what programs put round it. Empty if a program wrote all of it."""
    text = _without_elements(text.strip()) if "<" in text else text.strip()
    if text.startswith("#") and (heading := _REQUEST_HEADING.search(text)):
        text = text[heading.end() :].strip()
    if _BANNER.match(text):
        # A plugin that adds to a prompt rules a line under its part.
        text = text.partition("\n---\n")[2].strip()
    return "" if _NOTICE.match(text) else text


def unwrap(record: Input) -> None:
    """Leave only what was typed. If that is nothing, the text stays, and is no evidence."""
    typed = typed_text(record.text)
    if record.how == "rejection" and _SPOKEN_FOR.match(typed):
        typed = ""
    if typed:
        record.text = typed
    elif record.human:
        record.human = None


def heard(records: Iterable[Record]) -> Iterator[Record]:
    """One session's records, in which `human` is True only for what a person typed."""
    opening = True
    by_program = False
    for record in records:
        if isinstance(record, Input) and not record.agent:
            if opening and record.is_prompt:
                opening = False
                by_program = _is_programs_prompt(record)
            elif by_program and record.is_prompt:
                by_program = len(record.text) > _SHORT or not typed_text(
                    record.text
                )  # else a person took over
            unwrap(record)
            if by_program and record.is_prompt and record.human:
                record.human = None
        yield record


def _is_programs_prompt(record: Input) -> bool:
    """People write like this too, so it takes two signs. Being piped in is one."""
    text = record.text
    if len(text) <= _SHORT:
        return False
    if len(text) > 2 * _EXAMINED:
        text = f"{text[:_EXAMINED]}\n{text[-_EXAMINED:]}"
    has_role = bool(_ROLE.match(text))
    # Someone who builds on models pastes such prompts, but opens with words of their own.
    if not (record.piped or has_role or text.startswith(("<", "-", "#", "["))):
        return False
    text = "".join(text.split("```")[::2])
    signs = int(has_role)
    folded = text.casefold()
    for words, pattern in _PROGRAM_SIGNS.items():
        if any(word in folded for word in words) and re.search(pattern, text):
            signs += 1
    if not record.piped:
        return signs >= 2
    return signs >= 1 or (len(_FORM_LINE.findall(text)) >= 2 and not _FIRST_PERSON.search(text))


def _without_elements(text: str) -> str:
    kept: list[str] = []
    at = 0
    fenced = False
    unclosed: set[str] = set()
    for _ in range(_MOST_MARKS):
        found = _ELEMENT.search(text, at)
        if found is None:
            break
        name = found["name"]
        at = found.end()
        if not name:
            fenced = not fenced
        if not name or fenced or name in unclosed:
            continue
        close = text.find(f"</{name}>", at)
        if close < 0:
            unclosed.add(name)
            continue
        inside = text[at:close]
        at = close + len(f"</{name}>")
        first = not text[: found.start()].strip() and not kept
        if _USER_TAG.fullmatch(name) and first:
            return inside.strip()
        if _SENDER_TAG.search(name) and (first or _is_lead_in(text[: found.start()])):
            return ""  # what comes with another's message is the host's advice on it
        if _PROGRAM_TAG.search(name) or (_is_envelope(name) and (first or at == len(text))):
            if not first:
                kept.append(text[: found.start()].rstrip())
            # The next element may follow on the same line.
            text = text[at:].lstrip()
            at = 0
    kept.append(text)
    return _without_last_element("\n\n".join(kept).strip())


def _without_last_element(text: str) -> str:
    """One that was joined to the prompt with no new line."""
    last = _LAST_TAG.search(text, max(len(text) - 80, 0))
    if last and _PROGRAM_TAG.search(last[1]) and (start := text.rfind(f"<{last[1]}>")) >= 0:
        return text[:start].rstrip()
    return text


def _is_envelope(name: str) -> bool:
    """Programs join words to name their tags. HTML and JSX, which people paste, mostly do not."""
    return ("_" in name or "-" in name) and not _KEPT_TAG.search(name)


def _is_lead_in(text: str) -> bool:
    return bool(
        re.fullmatch(
            r"(?i).{0,60}\b(?:sent (?:you )?a message|message from .{1,60}):", text.strip()
        )
    )
