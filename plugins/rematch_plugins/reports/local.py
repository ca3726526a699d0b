"""This machine's indexes, as a `Ledger`. No trace is read."""

from collections import Counter, defaultdict

from rematch_core.api import LEDGER, App, Ballot, EntryState, Json
from rematch_plugins.reflection.repeat_index import refresh_repeats
from rematch_plugins.reports.rates import is_disable, rate
from rematch_plugins.reports.source import (
    BASELINES,
    RECENT_VOTES,
    VOTED,
    EntryHistory,
    Repeat,
    SessionCounts,
    group_repeats,
    replay,
    session_counts,
)

_NO_VOTES = Counter[str]()
_NO_RATE = rate(0, 0)


class OwnLedger:
    machines = ()

    def __init__(self, app: App) -> None:
        self._app = app
        self._states: dict[str, EntryState] = {}
        app.store.ensure(BASELINES)
        app.store.ensure(LEDGER)
        self._voted = {entry for (entry,) in app.store.execute(VOTED)}

    def histories(self) -> list[EntryHistory]:
        execute = self._app.store.execute
        # Two ranges, because `!=` would pass by the index and read every vote.
        rows = self._app.journal.select(
            "(event < 'vote' OR event > 'vote') AND +entry IN (SELECT entry FROM entries)"
        )
        timelines = defaultdict(list)
        for row, state, transition in replay(rows):
            self._states[row.entry] = state
            timelines[row.entry].append(transition)
        before = {
            row[0]: row[1:]
            for row in execute("SELECT entry, mistakes, opportunities FROM baselines")
        }
        lines = {
            (entry, revision): description or condition or ""
            for entry, revision, description, condition in execute(
                "SELECT entry, revision, json_extract(report, '$.description'),"
                " json_extract(report, '$.hook.condition') FROM reports"
            )
        }
        # Only text that lint or the user has passed is shown: a refused description may hold a
        # secret.
        return [
            EntryHistory(
                s.id,
                s.kind,
                s.origin,
                timelines[s.id],
                lines.get((s.id, _fit(s)), ""),
                before.get(s.id, (0, 0)),
            )
            for s in self._states.values()
        ]

    def standing(self, entry: EntryHistory) -> tuple[Counter[str], Json, list[Ballot]]:
        app = self._app
        state = self._states[entry.id]
        if entry.id not in self._voted:
            return _NO_VOTES, _NO_RATE, []
        counts = app.votes.counts(state)
        query = (
            "SELECT voter, thread, vote, at FROM votes WHERE entry = ? AND vote = 'harm' "
            "AND at >= ?"
        )
        disables = sum(
            is_disable(Ballot(*row)) for row in app.store.execute(query, state.id, state.since)
        )
        sessions = counts.total() - counts["unmeasured"] - disables
        return counts, rate(counts["recurrence"], sessions), app.votes.latest(state, RECENT_VOTES)

    def session_counts(self) -> list[SessionCounts]:
        return session_counts(self._app)

    def repeats(self) -> list[Repeat]:
        refresh_repeats(self._app)
        if not self._app.store.value("SELECT 1 FROM repeats"):
            return []
        query = """SELECT first, at, branch, lesson, coalesce(text, '')
            FROM repeats JOIN redirects USING (record) LEFT JOIN wordings USING (record)"""
        return group_repeats(self._app.store.execute(query))

    def calls(self) -> list[tuple[float, str, int, str]]:
        return self._app.store.execute(
            "SELECT at, purpose, tokens, outcome FROM model_calls"
        ).fetchall()


def _fit(state: EntryState) -> str:
    return state.last_good if state.current.findings else state.current.hash
