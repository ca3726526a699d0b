"""The embedded editor. It prefers missing a lesson to staging a bad one."""

import hashlib
import os

from rematch_core.api import ACTIVE, SHARED, Edit, EntryState, Exchange, Json, Library, Reason, find_project
from rematch_plugins.embedded.rules import Rule, borne_out, on_trust
from rematch_plugins.embedded.wording import statements
from rematch_plugins.embedded.writing import propose_remembered, propose_rule
from rematch_plugins.kit.facets import LOCKFILES
from rematch_plugins.kit.related import signature

#: The key under `ext` in entry.json that says what an entry is about.
NOTES = "embedded"
#: A longer `remember:` says more than "use A, not B", so an entry with only that rule does not hold it.
_BARE_RULE_WORDS = 8


def edit(library: Library, branch: str, exchange: Exchange) -> Edit | None:
    remembered = exchange.input.rule
    if (exchange.opening and not remembered) or "[REDACTED]" in exchange.input.text:
        return None
    readings = list(statements(remembered or exchange.input.text))
    rule = next(filter(None, (borne_out(statement, exchange) for statement in readings)), None)
    if remembered:
        rule = rule or next(filter(None, map(on_trust, readings)), None)
        words = signature(remembered)
        notes = {"use": rule.good, "avoid": rule.bad} if rule else {}
        if not rule or len(words.split()) > _BARE_RULE_WORDS:
            notes["text"] = hashlib.sha256(words.encode()).hexdigest()[:16]
        proposal = propose_remembered(remembered, rule)
    elif rule:
        notes, proposal = {"use": rule.good, "avoid": rule.bad}, propose_rule(rule)
    else:
        return None
    if rule and (lockfiles := _lockfiles(exchange.cwd, rule.good.partition(" ")[0])):
        proposal.when.repo_has = lockfiles[:1]
    calls = {"offending": rule.offending, "corrected": rule.corrected} if rule else {}
    known = _known(library, branch)
    same = [state for state, theirs in known if notes.items() <= theirs.items()]
    if remembered:  # the user asks for it by name, so it comes back even if it was retired before
        same = [state for state in same if state.standing in ACTIVE or state.changed > exchange.input.at]
    rivals = [state for state, theirs in known if _is_rival(state, branch) and _contradict(notes, theirs)]
    # History is read newest first, and an old correction must not overturn a later one.
    overruled = any(state.pinned or max(item.at for item in state.evidence) > exchange.input.at for state in rivals)
    # What was retired is not proposed again, unless it only gave way to a lesson that now gives way in turn.
    if standing := [state for state in same if overruled or state.reason is not Reason.SUPERSEDED]:
        return Edit("repeat", None, standing[0].id, ext={}, **calls)
    if overruled:
        return None
    return Edit("supersede" if rivals else "add", proposal, rivals[0].id if rivals else "", ext={NOTES: notes}, **calls)


def _lockfiles(cwd: str, program: str) -> list[str]:
    """With its lockfile in the predicate, a lesson about a package manager stays out of projects that use another."""
    return [name for name in LOCKFILES.get(program, ()) if cwd and os.path.exists(f"{find_project(cwd).top}/{name}")]


def _known(library: Library, branch: str) -> list[tuple[EntryState, Json]]:
    return [(state, library.report(state).ext.get(NOTES, {})) for state in library.entries(branch, SHARED)]


def _is_rival(state: EntryState, branch: str) -> bool:
    """One repository's exception does not overturn a shared lesson."""
    return state.standing in ACTIVE and state.branch == branch


def _contradict(new: Json, old: Json) -> bool:
    if not (new.get("avoid") and old.get("avoid")):
        return False
    replaced = old["avoid"] == new["avoid"] and bool(Rule(new["use"], old["use"]).situation)
    return replaced or old["use"] == new["avoid"] or old["avoid"] == new["use"]
