"""The predicates of a rule whose line a person has reworded. They were written for the old line."""

import re
from collections.abc import Iterator

from rematch_core.api import CONDITIONS, Json, plain
from rematch_plugins.kit.related import are_opposite
from rematch_plugins.kit.stems import stems
from rematch_plugins.modes.enforcement import predicates_for
from rematch_plugins.reflection.embedded.plain_hooks import has_condition, hook_for
from rematch_plugins.reflection.embedded.proposals import LONGEST_LINE, propose
from rematch_plugins.reflection.embedded.rules import rule_in
from rematch_plugins.reflection.everywhere import without_everywhere
from rematch_plugins.reflection.facets import LOCKFILES

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:no|not|never|avoid|stop|instead|rather|pas|jamais|nicht|nie|não|nunca|не)\b"
    r"|不|别|別|禁止|ない",
    re.IGNORECASE,
)


def refit(predicates: Json, before: str, line: str) -> Json:
    """Where they no longer fit, they are read from `line`, or dropped if code cannot read it."""
    if not outdates(predicates, before, line):
        return predicates
    was_checked = predicates.get("mistake") or predicates.get("omission")
    read = _read(line) if was_checked else {}
    when = read.get("when", {"always": True}) | _conditions(predicates.get("when", {}))
    return read | {"when": when}


def outdates(predicates: Json, before: str, line: str) -> bool:
    """Whether `line` asks for other calls than `before`, which the predicates were written for."""
    before = before[:LONGEST_LINE]
    if predicates.keys() & {"mistake", "omission", "hook"}:
        if (old := _read(before)) and (new := _read(line)):
            return old != new
        is_turned = bool(_NEGATION.search(before)) != bool(_NEGATION.search(line))
        is_narrowed = has_condition(line) and not has_condition(before)
        if is_turned or are_opposite(before, line) or is_narrowed:
            return True
    matched = set(stems(" ".join(_patterns(predicates))))
    return not (matched & set(stems(before))) <= set(stems(line))


def _read(line: str) -> Json:
    """The predicates that `remember:` or `rematch enforce` would give the line."""
    line = without_everywhere(line)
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
