"""Each entry's effect on this machine, kept so that commands answer at once."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rematch_core.api import OWN_HARNESS, App, EntryState, Reason, Schema, pseudonym
from rematch_plugins.counting.effect import Effect, Outcome, Rate, assess

#: Mistakes and opportunities before each entry. `stamp` changes with whatever they were worked out
#: from.
BASELINES = Schema(
    "baselines",
    [
        [
            "CREATE TABLE baselines (entry TEXT PRIMARY KEY, stamp TEXT, mistakes INTEGER, "
            "opportunities INTEGER)"
        ]
    ],
)
SCHEMA = Schema(
    "outcomes", [["CREATE TABLE outcomes (entry TEXT PRIMARY KEY, stamp TEXT, outcome TEXT)"]]
)
TRIAL_STARTED = "started"


class Telling(NamedTuple):
    at: float
    thread: str


class Said(NamedTuple):
    """In how many sessions the user said a lesson before it had an entry, and since."""

    before: int = 0
    since: int = 0


def tellings_of(state: EntryState) -> list[Telling]:
    """What a later command was given, as by `library edit`, repeats nothing."""
    return [
        Telling(item.at, item.thread)
        for item in state.tellings
        if item.at <= state.created or not _is_command(item.session)
    ]


def said(tellings: Iterable[Telling], created: float) -> Said:
    first: dict[str, float] = {}
    for at, thread in sorted(tellings):
        first.setdefault(pseudonym(thread), at)
    before = sum(at <= created for at in first.values())
    return Said(before, len(first) - before)


def told_again(tellings: Iterable[Telling], created: float, since: float) -> set[str]:
    """The threads in which it was said while the present counters ran, but for those of birth."""
    tellings = list(tellings)
    earlier = {told.thread for told in tellings if told.at <= max(created, since)}
    return {told.thread for told in tellings} - earlier


def won_trial(causes: Iterable[tuple[float, str]], since: float) -> bool:
    """`causes` holds the time and cause of each of the entry's `trial` rows, oldest first."""
    ended = [cause for at, cause in causes if at >= since and cause != TRIAL_STARTED]
    return ended[-1:] == [Reason.TRIAL_HELPFUL]


class Outcomes:
    def __init__(self, app: App) -> None:
        app.store.ensure(BASELINES)
        app.store.ensure(SCHEMA)
        self._app = app
        self._voted = set(app.votes.entries())
        rows = app.store.execute("SELECT entry, mistakes, opportunities FROM baselines")
        self._baselines = {entry: Rate(*counts) for entry, *counts in rows}
        rows = app.store.execute("SELECT entry, stamp, outcome FROM outcomes")
        self._stored = {entry: (stamp, outcome) for entry, stamp, outcome in rows}

    def of(self, state: EntryState) -> Outcome:
        app = self._app
        counts = app.votes.counts(state) if state.id in self._voted else Counter[str]()
        again = told_again(tellings_of(state), state.created, state.since)
        if not (counts or again):
            return Outcome()
        before = self._baselines.get(state.id, Rate())
        stamp = json.dumps([state.since, state.trial, before, len(again), sorted(counts.items())])
        known, stored = self._stored.get(state.id, ("", ""))
        if known == stamp:
            effect, *rates = json.loads(stored)
            return Outcome(Effect(effect), *map(Rate._make, rates))
        trials = [(row.at, row.cause) for row in app.journal.rows(state.id, "trial")]
        won = won_trial(trials, state.since)
        outcome = assess(before, app.votes.of(state), again, won_trial=won)
        app.store.put("outcomes", entry=state.id, stamp=stamp, outcome=json.dumps(outcome))
        return outcome


def _is_command(session: str) -> bool:
    return session.startswith(f"{OWN_HARNESS}/")
