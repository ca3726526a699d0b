"""This machine's indexes, as a `Ledger`. No trace is read."""

from collections import Counter, defaultdict

from rematch_core.api import App, Ballot, CorrectionCount, EntryState, Json, charged_calls
from rematch_plugins.counting.firings import Firings
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports.lessons import Progress
from rematch_plugins.reports.source import (
    RECENT_VOTES,
    EntryHistory,
    Repeat,
    replay,
    session_counts,
)


class OwnLedger:
    machines = ()

    def __init__(self, app: App) -> None:
        self._app = app
        self._states: dict[str, EntryState] = {}
        self._progress = Progress(app)

    def histories(self) -> list[EntryHistory]:
        timelines = defaultdict(list)
        for row, state, transition in replay(self._app.journal.decisions()):
            self._states[row.entry] = state
            timelines[row.entry].append(transition)
        lines = self._app.library.descriptions()
        # Only text that lint or the user has passed is shown: a refused description may hold a
        # secret.
        return [
            EntryHistory(
                s.id,
                s.kind,
                s.origin,
                timelines[s.id],
                lines.get((s.id, _fit(s)), ""),
            )
            for s in self._states.values()
        ]

    def standing(self, entry: EntryHistory) -> tuple[Counter[str], Json, list[Ballot]]:
        votes = self._app.votes
        state = self._states[entry.id]
        counts = votes.counts(state)
        latest = votes.latest(state, RECENT_VOTES) if counts else []
        return counts, self._progress.of(state), latest

    def additions(self) -> Json:
        return Firings(self._app).additions()

    def session_counts(self) -> list[CorrectionCount]:
        return session_counts(self._app)

    def repeats(self) -> list[Repeat]:
        repeated = [lesson for lesson in Lessons(self._app).listed() if lesson.sessions > 1]
        return [_repeat(lesson) for lesson in repeated if not _stays_dismissed(lesson)]

    def calls(self) -> list[tuple[float, str, int, str]]:
        calls = charged_calls(self._app.store)
        return [(call.at, call.purpose, call.tokens, call.outcome) for call in calls]


def _fit(state: EntryState) -> str:
    return state.last_good if state.current.findings else state.current.hash


def _stays_dismissed(lesson: Lesson) -> bool:
    return bool(lesson.dismissed) and not (lesson.entries or lesson.waits_for_review)


def _repeat(lesson: Lesson) -> Repeat:
    return Repeat(
        quote=lesson.gist,
        times=len(lesson.tellings),
        branches=len(lesson.branches),
        first=lesson.tellings[0].at,
        last=lesson.tellings[-1].at,
        lesson=lesson.entry.id if lesson.entry else "",
    )
