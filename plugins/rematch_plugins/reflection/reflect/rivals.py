"""Entries that must not be offered together.

The later telling wins, in whatever order they were learned.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product

from rematch_core.api import ACTIVE, App, EntryState, Origin, Reason
from rematch_plugins.kit.related import are_opposite, split_negation
from rematch_plugins.reflection.embedded.notes import halves, plainly
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.lessons.records import Lesson, is_superseded
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.edits import supersede


def settle_rivals(app: App) -> None:
    skills = [state for state in app.library.entries() if state.kind == "skill"]
    states = {state.id: state for state in skills if state.standing in ACTIVE and state.live}
    states |= {state.id: state for state in skills if _gave_way_wrongly(state, states)}
    for pair in [*_told_apart(app, states), *_turned_round(app, states)]:
        loser, winner = sorted((app.library.get(entry) for entry in pair), key=_strength)
        # One repository's exception does not overturn a shared lesson.
        if not loser.live or loser.branch != winner.branch:
            continue
        if _brought_back_at(app, loser, winner) > _last_told(winner):
            continue
        if is_superseded(winner) and winner.successor == loser.id:
            winner = app.gate.change(winner.id, "revive", "user", Reason.SAID_AGAIN)
        if winner.live:
            supersede(app, loser, winner)


def _gave_way_wrongly(state: EntryState, live: dict[str, EntryState]) -> bool:
    """As when one machine retired it, not knowing that it had been said again on another."""
    if not is_superseded(state) or state.current.parts != ["text"] or not state.last_good:
        return False
    successor = live.get(state.successor)
    return successor is not None and _strength(state) > _strength(successor)


def _brought_back_at(app: App, state: EntryState, rival: EntryState) -> float:
    """When the user last overruled its giving way to `rival`. That counts as their later word."""
    at = 0.0
    gave_way = False
    for row in app.journal.rows(state.id):
        if row.reason is Reason.SUPERSEDED and row.actor != "user":
            gave_way = row.successor == rival.id
        elif gave_way and row.event in ("revive", "undone"):
            gave_way = False
            at = 0.0 if row.reason is Reason.SAID_AGAIN else row.at
    return at


def _strength(state: EntryState) -> tuple[bool, float, str]:
    return state.pinned, _last_told(state), state.id


def _last_told(state: EntryState) -> float:
    return max((item.at for item in state.users_words), default=0.0)


def _told_apart(app: App, states: dict[str, EntryState]) -> Iterator[tuple[str, str]]:
    """The entries of lessons that a model found opposite."""
    lessons = Lessons(app)
    entries = defaultdict(list)
    for entry, lesson in lessons.by_entry().items():
        if entry in states:
            entries[lesson].append(entry)
    for lesson, other in lessons.opposites():
        yield from product(entries[lesson], entries[other])


def _turned_round(app: App, states: dict[str, EntryState]) -> Iterator[tuple[str, str]]:
    """Rules with the same words, as "A, not B" and "B, not A", or "always A" and "never A".

    "Never use A" also turns round half of "use A, not B". This needs no model.
    """
    by_words = defaultdict(list)
    lines = app.library.descriptions()
    for state in states.values():
        line = lines[state.id, state.last_good]
        wordings = [line]
        if state.made_by is Origin.EMBEDDED:
            wordings = [plainly(line), *halves(line)]
        for wording in wordings:
            _, subject = split_negation(wording)
            by_words[state.branch, *sorted(subject.split())].append((state.id, wording))
    for alike in by_words.values():
        for (first, first_line), (second, second_line) in combinations(alike, 2):
            if are_opposite(first_line, second_line):
                yield first, second


def retire_twins(app: App, lesson: Lesson) -> None:
    """Two entries of one lesson say the same.

    A model's gives way, unless it has earned something.
    """
    live = [state for state in lesson.entries if state.live]
    live.sort(key=lambda state: (_is_spare(app, state), state.created, state.id))
    kept: dict[str, EntryState] = {}
    for state in live:
        first = kept.setdefault(state.branch, state)
        if first is not state and _is_spare(app, state):
            supersede(app, state, first)


def _is_spare(app: App, state: EntryState) -> bool:
    untouched = state.made_by is Origin.MODEL and not state.approvals and not state.pinned
    return untouched and state.standing == "provisional" and not hooks_of(app, state)


def comes_back(app: App, lesson: Lesson, state: EntryState) -> bool:
    """Saying a lesson again brings its entry back, unless the user withdrew it or it
    can run something.
    """
    if state.current.parts != ["text"] or any(
        other.live for other in lesson.entries if other.id == state.successor
    ):
        return False
    if is_superseded(state):
        successor = app.journal.state(state.successor)
        if successor is None:
            return True
        # An improved version says the same, so a repeat is no word against it.
        is_improved = successor.made_by is Origin.IMPROVE and successor.source == state.id
        return not is_improved and _strength(state) > _strength(successor)
    return state.standing == "failed" and _last_told(state) > state.changed
