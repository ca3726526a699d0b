"""The predicates of a rule whose line a person has reworded. They were written for the old line.

In doubt they are dropped, since a hook that denies the right call is worse than none.
"""

import re
from collections.abc import Iterator

from rematch_core.api import CONDITIONS, Json, plain
from rematch_plugins.kit.related import are_opposite
from rematch_plugins.kit.stems import stems
from rematch_plugins.modes.enforcement import predicates_for
from rematch_plugins.reflection.embedded.conditions import without_reason
from rematch_plugins.reflection.embedded.plain_hooks import hook_for
from rematch_plugins.reflection.embedded.proposals import LONGEST_LINE, propose
from rematch_plugins.reflection.embedded.rules import rule_in
from rematch_plugins.reflection.everywhere import without_everywhere
from rematch_plugins.reflection.facets import LOCKFILES

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:no|not|never|avoid|stop|instead|rather|pas|jamais|nicht|nie|não|nunca|не)\b"
    r"|\bkeep\b(?=.* out of )|不|别|別|禁止|ない",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"(?:`[^`]*`|[^,;:.!?()—–]|[.:](?=\w))+")
#: What is in backticks, and what looks like a path or an option.
_NAME = re.compile(r"`([^`]+)`|(?<![\w-])((?:[\w.*-]+/)+(?:[\w.*-]*\w)?|--?[A-Za-z][\w-]*)")
#: Words that `stems` drops, though they change when a rule holds.
_LIMITS = re.compile(r"\b(?:before|after|but|only|if|when|where|can|could|some|so)\b")
#: Words that a polish may add.
_FILLERS = frozenset(stems("run running call avoid keep ever must rather repo repository project"))


def refit(predicates: Json, before: str, line: str) -> Json:
    """Where they no longer fit, they are read from `line`, or dropped if code cannot read it."""
    if not outdates(predicates, before, line):
        return predicates
    was_checked = predicates.get("mistake") or predicates.get("omission")
    read = _read(line) if was_checked else {}
    when = read.get("when", {"always": True}) | _conditions(predicates.get("when", {}))
    return read | {"when": when}


def outdates(predicates: Json, before: str, line: str) -> bool:
    """Whether `line` may ask for other calls than `before`, which the predicates were written for.

    Any new word could be an exception, unless it is part of a reason.
    """
    before = before[:LONGEST_LINE]
    patterns = " ".join(_patterns(predicates))
    matched = set(stems(patterns)) & set(stems(before))
    if predicates.keys() & {"mistake", "omission", "hook"}:
        if _words(without_reason(line)) - _words(before) - _FILLERS:
            return True
        if (old := _read(before)) and (new := _read(line)):
            return old != new
        if _is_turned(before, line, patterns):
            return True
        if not matched:
            return not is_alike(before, line)
    return not matched <= set(stems(line))


def is_alike(before: str, line: str) -> bool:
    """Whether most of its words are still there."""
    words = set(stems(before))
    return 2 * len(words & set(stems(line))) > len(words)


def _words(line: str) -> set[str]:
    return {*stems(line), *_LIMITS.findall(line.casefold())}


def _is_turned(before: str, line: str, patterns: str) -> bool:
    """Whether it names a new command or path, or asks for one that it forbade, or the reverse."""
    old = without_reason(before)
    new = without_reason(line)
    if bool(_NEGATION.search(old)) != bool(_NEGATION.search(new)) or are_opposite(old, new):
        return True
    names = [quoted or bare for quoted, bare in _NAME.findall(new)]
    names += [word for word in re.findall(r"\w{2,}", patterns) if _stances(word, old)]
    return any(not _stances(name, new) <= _stances(name, old) for name in names)


def _stances(name: str, line: str) -> set[bool]:
    """For the places where the line has `name`, whether it is forbidden there."""
    whole = re.compile(rf"(?<![\w/-]){re.escape(name)}(?![\w/-]|[.:]\w)", re.IGNORECASE)
    found = set()
    for clause in _CLAUSE.findall(line):
        negation = _NEGATION.search(clause)
        for place in whole.finditer(clause):
            found.add(negation is not None and negation.start() < place.start())
    return found


def _read(line: str) -> Json:
    """The predicates that `remember:` or `rematch enforce` would give the line."""
    line = without_reason(without_everywhere(line))
    if rule := rule_in(line):
        proposal = propose(line, rule, remembered=True)
        if proposal.mistake:
            return {"when": plain(proposal.when), "mistake": plain(proposal.mistake)}
    hook = hook_for(line)
    return predicates_for(hook) if hook else {}


def _conditions(when: Json) -> Json:
    """Who is offered the rule stays as it is, but a lockfile stood for the old package manager."""
    lockfiles = {name for names in LOCKFILES.values() for name in names}
    kept = {key: when[key] for key in CONDITIONS if key in when}
    kept["repo_has"] = [name for name in when.get("repo_has", ()) if name not in lockfiles]
    return {key: value for key, value in kept.items() if value}


def _patterns(predicates: Json) -> Iterator[str]:
    """Without their escapes, so that `\\bfetch` has the word "fetch"."""
    for key, value in predicates.items():
        if isinstance(value, dict):
            yield from _patterns(value)
        elif key in ("command", "path", "content", "input"):
            yield re.sub(r"\\.", " ", str(value))
