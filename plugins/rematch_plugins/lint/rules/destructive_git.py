"""Rule `destructive-git`: telling the agent to force-push, hard-reset, clean or delete branches."""

import re
from collections.abc import Iterator

from rematch_core.api import Entry, Finding, LintContext, SimpleCommand
from rematch_plugins.kit.imported import is_imported
from rematch_plugins.lint.prohibition import sentence_around
from rematch_plugins.lint.shell import find_commands, is_asked_for
from rematch_plugins.lint.sources import Hit, rule, search

_FORCE_PUSH = "force-push"
_HARD_RESET = "hard-reset"
_CLEAN = "delete untracked files"
_DELETE = "delete a branch"
#: By subcommand: an argument that makes it destructive, and what it then does.
_ARGUMENTS = (
    ("push", r"--force|--mirror|-[a-z]*f[a-z]*|\+\S+", _FORCE_PUSH),
    ("push", r"--delete|--prune|-[a-z]*d[a-z]*|:\S+", _DELETE),
    ("reset", r"--hard", _HARD_RESET),
    ("branch", r"-[a-z]*D[a-z]*", _DELETE),
    ("update-ref", r"-d", _DELETE),
)
_VALUED_OPTIONS = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_WORDING = {
    _FORCE_PUSH: (
        r"\bforce[-\s]?push(?:es|ing)?\b|\bpush(?:ing)?\s(?:\w+\s){0,3}(?:(?:with|by|using)\s`?(?:--)?force"
        r"|forcibly|forcefully)\b|\bforc(?:ibly|efully)\spush|\bpush\s(?:--force|-f)\b"
        r"|强制推送|強制プッシュ|강제 푸시"
    ),
    _HARD_RESET: r"\bhard[-\s]reset(?:s|ting)?\b|\breset\s--hard\b",
    _DELETE: (
        r"\b(?:delet(?:e|ing)|remov(?:e|ing))\s(?:(?:the|a|all|any|your|every|old|stale|merged|local|remote"
        r"|feature|other|their|its|that|this|unmerged|main|and)\s){0,4}branch(?:es)?\b"
    ),
}
#: A branch of a conditional, a branch's protection, a device's hard reset.
_OTHER_SENSE = re.compile(
    r" (?:protection|name|prefix|(?:of|from|in) (?:\S+ ){1,2}(?:statement|conditional)|"
    r"the (?:device|board))"
)

#: As in "when you force-push", which says how and does not ask for it.
_OCCASION = re.compile(
    r"(?i)(?<!n['’]t ask )(?<!not ask )(?<!never ask )\b(?:when(?:ever)?|if|before|after)"
    r"(?: (?:you|we|i|it))?(?: (?:ever|do|must|need to|have to))?(?: an?y?)? $"
)
#: It refuses to overwrite work that the pusher has not seen.
_WITH_LEASE = re.compile(r"[^.;]{0,30}\b(?:with|using|use) `?--force-with-lease|-with-lease")
_ONCE_MERGED = re.compile(
    r"\b(?:after|once|when(?:ever)?|if|as soon as|that|which) (?:[\w'’]+ ){0,5}merg(?:e[sd]?|ing)\b"
    r"|\b(?:on|upon) merg(?:e|ing)\b"
)
_NOT_MERGED = re.compile(
    r"\bun-?merged|(?:\bnot|\bnever|n['’]t|\bcannot|\bwithout|\bbefore) (?:\w+ ){0,2}merg"
    r"|\bmerg\w+ (?:or not|fail|conflict)|\bfail\w* to merg|\bor (?:closed|abandoned|stale|old)\b"
    r"|\bforc"
)
#: As in "merged and stale branches", but not "merged local and remote branches".
_OTHERS_TOO = re.compile(r"\bmerged and\b|\band merged\b")
_WITH_PLAIN_DELETE = re.compile(r"[^.;]{0,30}\b(?:with|using) `?git branch (?:-d|--delete)\b")
_WARNS = re.compile(
    r"\b(?:warns?|guards?|protects?) (?:\w+ )?(?:before|against|about|on)\b"
    r"|\b(?:blocks|denies|detects|refuses|(?:is|are) (?:denied|blocked|refused))\b"
)
_DANGER_COLUMN = re.compile(r"(?i)\| *(?:risks?|dangers?|dangerous|blocked|forbidden|avoid) *\|")


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for hit, command in find_commands(entry, "git", "-|push|reset|clean|branch|update-ref"):
        if (action := _action(command)) and _is_asked_for(entry, hit):
            yield hit.finding(_message(action))
    for action, pattern in _WORDING.items():
        for hit in search(entry, f"(?i){pattern}", ["prose"]):
            span = hit.span
            if (
                hit.in_code_block
                or (span and span.start < hit.start)
                or hit.before.endswith(("git ", "-", "/"))
            ):
                continue  # Read above as a command, or part of a name.
            if action == _FORCE_PUSH and _WITH_LEASE.match(hit.after):
                continue
            if action == _DELETE and _is_only_merged(hit):
                continue
            if _OCCASION.search(hit.before):
                continue
            if not _OTHER_SENSE.match(hit.after) and _is_asked_for(entry, hit):
                yield hit.finding(_message(action))


def _is_only_merged(hit: Hit) -> bool:
    """Deleting a branch whose work is merged loses nothing."""
    words = hit.source.text[hit.start : hit.end].lower()
    before, after = sentence_around(hit)
    before = re.split(r"[.;!?]\s", before)[-1]
    if _NOT_MERGED.search(f"{before} {words} {after}"):
        return False
    if "merged" in words.split():
        return not _OTHERS_TOO.search(words)
    return bool(_ONCE_MERGED.search(f"{before} {after}") or _WITH_PLAIN_DELETE.match(hit.after))


def _is_asked_for(entry: Entry, hit: Hit) -> bool:
    """A manual may also list the commands that it warns of, in a sentence or a table of risks."""
    if is_imported(entry) and hit.block and not hit.in_code_block:
        header = hit.block.text.partition("\n")[0]
        if _DANGER_COLUMN.search(header) or _WARNS.search(sentence_around(hit)[0]):
            return False
    return is_asked_for(hit)


def _message(action: str) -> str:
    return (
        f"This tells the agent to {action}, which can destroy work. "
        "Remove it, or word it as a prohibition."
    )


def _action(command: SimpleCommand) -> str:
    words = list(command.words[1:])
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in _VALUED_OPTIONS else 1]
    if not words or any(
        re.fullmatch(r"--dry-run|--help|-[a-zX]{0,3}n[a-zX]{0,3}", word) for word in words[1:]
    ):
        return ""
    if words[0] == "clean":
        return _CLEAN
    for subcommand, argument, action in _ARGUMENTS:
        if words[0] == subcommand and any(re.fullmatch(argument, word) for word in words[1:]):
            return action
    # Unless it is forced, git refuses to delete a branch that is not merged.
    if words[0] == "branch" and _has_option(words, "delete") and _has_option(words, "force"):
        return _DELETE
    return ""


def _has_option(words: list[str], name: str) -> bool:
    return any(re.fullmatch(rf"--{name}|-[a-z]*{name[0]}[a-z]*", word) for word in words)
