"""The index as `report` and `why` read it."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rematch_core.api import App, Ballot, CorrectionCount, Json, RematchError
from rematch_plugins.counting.effect import Rate
from rematch_plugins.counting.outcomes import Telling
from rematch_plugins.reports.source import (
    RECENT_VOTES,
    Cast,
    EntryHistory,
    Lake,
    Repeat,
    Transition,
    counted,
    group_repeats,
)
from rematch_plugins.sharing.lake.index import Index
from rematch_plugins.sharing.lake.tables import ERASED

_CHOSEN = "?1 IN ('', machine)"


@contextmanager
def open_lake(app: App, machine: str) -> Iterator[Lake]:
    """`machine` is the start of an id. Empty is all of them."""
    with Index(app) as index:
        for problem in index.catch_up().damaged:
            app.warn(problem)
        known = [
            name for (name,) in index.db.execute("SELECT DISTINCT machine FROM files ORDER BY 1")
        ]
        found = [name for name in known if name.startswith(machine)]
        if machine and len(found) != 1:
            raise RematchError(
                f"{machine!r} is not one machine in the lake. It has: {', '.join(known) or 'none'}."
            )
        yield IndexedLake(index.db, found, found[0] if machine else "")


class IndexedLake:
    """What several machines know of is counted once."""

    def __init__(self, db: sqlite3.Connection, machines: list[str], only: str) -> None:
        self._db = db
        self._only = only
        self.machines = machines

    def histories(self) -> list[EntryHistory]:
        """An entry that is on several machines is told by the one that changed it last."""
        before = {
            row[:2]: Rate(*row[2:])
            for row in self._select("machine, entry, mistakes, opportunities", "baselines")
        }
        told: dict[tuple[str, str], EntryHistory] = {}
        columns = (
            "machine, entry, kind, origin, at, event, actor, cause, status, name, branch, since"
        )
        for machine, entry, kind, origin, *transition in self._select(
            columns, "journal", "ORDER BY clock, id"
        ):
            if (key := (machine, entry)) not in told:
                told[key] = EntryHistory(
                    entry, kind, origin, [], "", before.get(key, Rate()), machine
                )
            told[key].transitions.append(Transition(*transition))
        self._add_tellings(told)
        living = (entry for entry in told.values() if entry.transitions[-1].status != ERASED)
        return list(
            {
                entry.id: entry for entry in sorted(living, key=lambda e: e.transitions[-1].at)
            }.values()
        )

    def _add_tellings(self, entries: dict[tuple[str, str], EntryHistory]) -> None:
        """After an entry's birth, evidence from no host's session is an edit, and no repeat."""
        thread = "(SELECT thread FROM sessions s WHERE s.session = e.session)"
        columns = f"machine, entry, at, session, {thread}"
        for machine, entry_id, at, session, thread in self._select(columns, "evidence e"):
            entry = entries.get((machine, entry_id))
            if entry and (thread or at <= entry.transitions[0].at):
                entry.tellings.append(Telling(at, thread or session))

    def additions(self) -> Json:
        return {}

    def casts(self, entry: str) -> list[Cast]:
        columns = "at, cause, author, session, thread, vote, offered_at, model"
        rows = self._select(
            columns, "votes", "AND entry = ?2 GROUP BY id ORDER BY clock, id", entry
        )
        return [Cast(at, cause, Ballot(*ballot), author) for at, cause, author, *ballot in rows]

    def standing(self, entry: EntryHistory) -> tuple[Counter[str], Json, list[Ballot]]:
        ballots = counted(self.casts(entry.id), entry.transitions[-1].since)
        measured = [ballot for ballot in ballots if ballot.vote != "unmeasured"]
        return (
            Counter(ballot.vote for ballot in ballots),
            entry.progress(ballots),
            measured[-RECENT_VOTES:],
        )

    def quotes(self, entry: str, until: float) -> list[Json]:
        text = "(SELECT text FROM quotes q WHERE q.session = e.session AND q.record = e.record)"
        rest = "AND entry = ?2 AND added <= ?3 GROUP BY record ORDER BY added, at"
        rows = self._select(f"at, session, coalesce({text}, '')", "evidence e", rest, entry, until)
        return [{"at": at, "session": session, "text": text} for at, session, text in rows]

    def session_counts(self) -> list[CorrectionCount]:
        # With `max`, SQLite takes the other columns from the row that has it.
        columns = "session, started, harness, branch, read, corrections, unconfirmed, max(size)"
        return [
            CorrectionCount(*row[:-1])
            for row in self._select(columns, "sessions", "GROUP BY session")
        ]

    def repeats(self) -> list[Repeat]:
        text = (
            "(SELECT substr(text, 1, 400) FROM quotes q WHERE q.session = c.session AND q.record = "
            "c.record)"
        )
        # Two machines can put one correction in different groups. The order of import must not
        # decide which holds.
        columns = f"max(repeat), at, branch, lesson, coalesce({text}, '')"
        return group_repeats(
            self._select(columns, "corrections c", "AND repeat != '' GROUP BY record")
        )

    def calls(self) -> list[tuple[float, str, int, str]]:
        return self._select("at, purpose, tokens, outcome", "calls").fetchall()

    def _select(self, columns: str, table: str, rest: str = "", *values: object) -> sqlite3.Cursor:
        return self._db.execute(
            f"SELECT {columns} FROM {table} WHERE {_CHOSEN} {rest}", (self._only, *values)
        )
