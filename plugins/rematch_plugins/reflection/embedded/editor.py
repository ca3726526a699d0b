"""The embedded editor. It prefers missing a lesson to staging a bad one."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from rematch_core.api import (
    ACTIVE,
    SHARED,
    Edit,
    EntryState,
    Exchange,
    Json,
    Library,
    Reason,
    find_project,
    is_question,
    own_words,
    sentences,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.reflection.embedded.exceptions import asks_for, narrowed, permits
from rematch_plugins.reflection.embedded.notes import NOTES, notes_of, still_says
from rematch_plugins.reflection.embedded.proposals import propose
from rematch_plugins.reflection.embedded.rules import Rule, borne_out, is_understood, on_trust
from rematch_plugins.reflection.embedded.sentences import rule_words
from rematch_plugins.reflection.embedded.statements import LONGEST_PROMPT, Statement, statements
from rematch_plugins.reflection.embedded.team import repeats_team_rule
from rematch_plugins.reflection.everywhere import without_everywhere
from rematch_plugins.reflection.facets import LOCKFILES
from rematch_plugins.reflection.lineage import digest_of, note_meaning

#: Forks, templates and short answers bring the same words again and again.
_TEXTS_KEPT = 1024
Known = list[tuple[EntryState, Json]]


def edit(library: Library, branch: str, exchange: Exchange) -> Edit | None:
    remembered = exchange.input.rule
    if holds_secret(remembered or exchange.input.text) or is_only_a_question(remembered):
        return None
    words = remembered or _stated(exchange)
    readings = list(_readings(without_everywhere(words) if remembered else words, exchange))
    if not (readings or remembered):
        return None
    rule = next((rule for statement, rule in readings if is_understood(statement, rule)), None)
    answer = _place(library, branch, exchange, words, rule)
    if answer and readings:
        seen = rule or readings[0][1]
        return replace(answer, offending=seen.offending, corrected=seen.corrected)
    return answer


def may_state_a_rule(exchange: Exchange) -> bool:
    """False only where `edit` gives None, whatever the library holds."""
    return bool(exchange.input.rule) or any(_borne_out(_stated(exchange), exchange))


def holds_secret(redacted: str) -> bool:
    return "[REDACTED]" in redacted


def is_only_a_question(words: str) -> bool:
    return words.endswith(("?", "\uff1f")) and all(map(is_question, sentences(words)))


def _stated(exchange: Exchange) -> str:
    return "" if exchange.opening else _stated_in(exchange.input.text)


@lru_cache(_TEXTS_KEPT)
def _stated_in(text: str) -> str:
    typed = own_words(text)
    if len(typed) > LONGEST_PROMPT:
        return ""
    words = rule_words(typed)
    # Words that lean on a paste or a quotation do not say all of the rule.
    return "" if re.search(r"\u2026|[:\uff1a]$", words) else words


@lru_cache(_TEXTS_KEPT)
def _statements(words: str) -> tuple[Statement, ...]:
    return tuple(statements(words))


def _readings(words: str, exchange: Exchange) -> Iterator[tuple[Statement, Rule]]:
    """Those that the trace bears out come first."""
    yield from _borne_out(words, exchange)
    if exchange.input.rule:
        for statement in _statements(words):
            if rule := on_trust(statement):
                yield statement, rule


def _borne_out(words: str, exchange: Exchange) -> Iterator[tuple[Statement, Rule]]:
    for statement in _statements(words):
        if rule := borne_out(statement, exchange):
            yield statement, rule


def _place(
    library: Library, branch: str, exchange: Exchange, words: str, rule: Rule | None
) -> Edit | None:
    """Only a rule that was understood whole can take another's place."""
    said = exchange.input
    digest = digest_of(words)
    notes = {"use": rule.good, "avoid": rule.bad} if rule else {"text": digest}
    known = _known(library, branch)
    same = [state for state, theirs in known if _holds(library, state, theirs, notes, words)]
    same += [state for state, _ in known if repeats_team_rule(library, state, words, rule)]
    if said.rule:  # the user asks for it by name, so it comes back even if it was retired before
        same = [state for state in same if state.standing in ACTIVE or state.changed > said.at]
    # One repository's lesson does not change a shared one.
    neighbours = [
        (state, theirs)
        for state, theirs in known
        if state.standing in ACTIVE and state.branch == branch
    ]
    wider = [(state, theirs) for state, theirs in neighbours if _is_exception(words, notes, theirs)]
    rivals = [
        state
        for state, theirs in neighbours
        if _contradict(words, notes, theirs) and (state, theirs) not in wider
    ]
    # History is read newest first, and an old correction must not overturn a later one.
    overruled = any(
        state.pinned or max(item.at for item in state.evidence) > said.at for state in rivals
    )
    # What was retired is not proposed again, unless it only gave way to a lesson that now gives way
    # in turn.
    if standing := [state for state in same if overruled or state.reason is not Reason.SUPERSEDED]:
        return Edit("repeat", None, standing[0].id)
    if overruled:
        return None
    for state, theirs in wider:
        if proposal := narrowed(library, state, words):
            theirs = theirs | {"exceptions": [*theirs.get("exceptions", ()), digest]}
            return Edit(
                "amend",
                proposal,
                state.id,
                ext=library.report(state).ext | {NOTES: theirs},
                narrows=True,
            )
    proposal = propose(words, rule, remembered=bool(said.rule))
    is_local = branch != SHARED
    if rule and is_local and (lockfiles := _lockfiles(exchange.cwd, rule.good.partition(" ")[0])):
        proposal.when.repo_has = lockfiles[:1]
    ext: Json = {NOTES: notes}
    if rule:
        ext |= note_meaning(proposal.description, f"use {rule.good}, never {rule.bad}")
    if rivals:
        return Edit("supersede", proposal, rivals[0].id, ext=ext)
    if rule and _has_exception(library, known, notes):
        proposal.mistake = None
    return Edit("add", proposal, ext=ext)


def _holds(library: Library, state: EntryState, theirs: Json, notes: Json, words: str) -> bool:
    if "text" in theirs and "text" in notes:
        line = library.report(state).description
        if signature(line) == signature(words):
            return True
        return notes == theirs and still_says(line, words)
    if "exceptions" in theirs and digest_of(words) in theirs["exceptions"]:
        return True
    return notes.items() <= theirs.items()


def _is_exception(words: str, notes: Json, wider: Json) -> bool:
    """Whether a lesson allows only some uses of what the `wider` one rules out."""
    if not (avoided := wider.get("avoid")):
        return False
    if "use" in notes:
        return bool(notes["use"].startswith(f"{avoided} ") and notes["avoid"] != avoided)
    return permits(words, avoided) and not asks_for(words, avoided)


def _has_exception(library: Library, known: Known, notes: Json) -> bool:
    """An exception may have been read before its rule."""
    active = [(state, theirs) for state, theirs in known if theirs and state.standing in ACTIVE]
    return any(
        _is_exception(library.report(state).description, theirs, notes) for state, theirs in active
    )


def _lockfiles(cwd: str, program: str) -> list[str]:
    """With its lockfile in the predicate, a lesson about a package manager stays out of projects
    that use another.
    """
    return [
        name
        for name in LOCKFILES.get(program, ())
        if cwd and os.path.exists(f"{find_project(cwd).top}/{name}")
    ]


def _known(library: Library, branch: str) -> Known:
    states = library.entries(branch, SHARED)
    return [(state, notes_of(state, library.report(state))) for state in states]


def _contradict(words: str, new: Json, old: Json) -> bool:
    if not old.get("avoid"):
        return False
    if not new.get("avoid"):
        return asks_for(words, old["avoid"])
    replaced = old["avoid"] == new["avoid"] and bool(Rule(new["use"], old["use"]).situation)
    return replaced or old["use"] == new["avoid"] or old["avoid"] == new["use"]
