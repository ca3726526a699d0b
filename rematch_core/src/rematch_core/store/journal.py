"""The append-only record of every decision, and the indexes that are derived from it."""

import json
import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import itemgetter

from rematch_core.base.files import Json
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.state import ACTIVE, Actor, EntryState, Row, apply_row
from rematch_core.store.database import Store

VOTE = "vote"
#: The user's yes to sending a revision to other people.
CLEARED = "cleared"
_COUNT = """INSERT INTO votes VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (entry, pseudonym) DO UPDATE SET (voter, thread, vote, at, model, machine) =
    (excluded.voter, excluded.thread, excluded.vote, excluded.at, excluded.model, excluded.machine)
    WHERE replaces_vote(excluded.vote, excluded.machine, vote, machine)"""
#: Two ranges, because `!=` would pass by the index and read every vote.
_NO_VOTE = f"(event < '{VOTE}' OR event > '{VOTE}')"
ballot_of = itemgetter("voter", "thread", "vote", "at", "model")


def replaces_vote(vote: str, machine: str, earlier: str, earlier_machine: str) -> bool:
    """Whether a voter's later vote takes the place of its earlier one.

    A machine that could not measure a session does not take back the vote of one that could.
    """
    return vote != "unmeasured" or machine == earlier_machine or earlier == "none"


def entry_row(state: EntryState) -> tuple[str, str, str, int, str]:
    """Its row in the index of entries."""
    counted = state.standing in ACTIVE and state.status != "refused"
    always_on = state.current.always_on if counted else 0
    return state.id, state.name, state.branch, always_on, json.dumps(vars(state))


class Journal:
    """Every decision about an entry, in order. Plugins only read it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        store.define(replaces_vote)
        #: True once this process has written something that sessions have yet to be told.
        self.changed = False

    @property
    def head(self) -> int:
        return int(self._store.value("SELECT coalesce(max(seq), 0) FROM journal"))

    @cached_property
    def machine(self) -> str:
        return str(self._store.value("SELECT id FROM machine"))

    def append(self, entry: str, event: str, actor: Actor, cause: str, data: Json) -> None:
        """For the core only, where the gate writes every event that changes an entry.

        `cause` and `data` never hold the user's words.
        """
        with self._store.transaction():
            at = time.time()
            # An entry that is put in a branch also comes after the tombstones, which may cover that
            # branch.
            seen = self._clock(entry)
            if "branch" in data:
                seen = max(seen, self._clock(""))
            row = self._row(at, seen, entry, event, actor, cause, data)
            self._insert([row])
            if event == VOTE:
                self._count([row])
            elif state := apply_row(self.state(entry), row):
                self._keep(state)
            elif entry:
                self._erase(entry)

    def append_votes(self, votes: Iterable[tuple[str, str, Json]]) -> None:
        """For the core only. Each is an entry, a cause and a ballot."""
        with self._store.transaction():
            clocks: dict[str, float] = {}
            rows = []
            for entry, cause, ballot in votes:
                seen = clocks.get(entry) or self._clock(entry)
                row = self._row(time.time(), seen, entry, VOTE, "rematch", cause, ballot)
                clocks[entry] = row.clock
                rows.append(row)
            self._insert(rows)
            self._count(rows)

    def join(self, rows: Iterable[Row]) -> None:
        """For the gate: add other machines' rows, which may belong anywhere in an
        entry's history.
        """
        with self._store.transaction():
            rows = list(rows)
            self._insert(rows)
            for entry in {row.entry for row in rows} - {""}:
                self._fold(entry)

    def rows(self, entry: str | None = None, event: str | None = None) -> Iterator[Row]:
        """The rows of one entry or of all, of one event or of any.

        Rows about no entry have the entry "".
        """
        wanted = {
            column: value
            for column, value in (("entry", entry), ("event", event))
            if value is not None
        }
        return self.select(
            " AND ".join([f"{column} = ?" for column in wanted] or ["1"]), *wanted.values()
        )

    def decisions(self) -> Iterator[Row]:
        """Every row but the votes, of the entries that have not been erased."""
        return self.select(f"{_NO_VOTE} AND +entry IN (SELECT entry FROM entries)")

    def besides_votes(self) -> Iterator[Row]:
        """Every row but the votes, also of erased entries and of none."""
        return self.select(_NO_VOTE)

    def not_listed_in(
        self, table: str, events: Iterable[str], entries: Iterable[str]
    ) -> Iterator[Row]:
        """The rows of these events and entries that are not in the `id` column of your table."""
        return self.select(
            f"id NOT IN (SELECT id FROM {table})"
            " AND event IN (SELECT value FROM json_each(?))"
            " AND +entry IN (SELECT value FROM json_each(?))",
            json.dumps(list(events)),
            json.dumps(list(entries)),
        )

    def has(self, row_id: str) -> bool:
        """Whether the row with this id is here."""
        return bool(self._store.value("SELECT 1 FROM journal WHERE id = ?", row_id))

    def count(self, event: str) -> int:
        """How many rows have this event."""
        return int(self._store.value("SELECT count(*) FROM journal WHERE event = ?", event))

    def entries_with(self, event: str) -> list[str]:
        """The ids of the entries that have had this event, and have not been erased."""
        query = "SELECT DISTINCT entry FROM journal JOIN entries USING (entry) WHERE event = ?"
        return [entry for (entry,) in self._store.execute(query, event)]

    def select(self, where: str, *values: object) -> Iterator[Row]:
        """For the core only: the rows that meet an SQL condition.

        They come in the order of the fold, which is the same on every machine.
        """
        query = f"SELECT {', '.join(Row._fields)} FROM journal WHERE {where} ORDER BY clock, id"
        for seq, at, entry, event, actor, cause, data, *origin in self._store.execute(
            query, *values
        ):
            yield Row(seq, at, entry, event, actor, cause, json.loads(data), *origin)

    def state(self, entry: str) -> EntryState | None:
        stored = self._store.value("SELECT state FROM entries WHERE entry = ?", entry)
        return EntryState.from_json(json.loads(stored)) if stored else None

    def rebuild(self) -> None:
        """Derive the entries and the votes again."""
        with self._store.transaction():
            self._store.execute("DELETE FROM entries")
            self._store.execute("DELETE FROM votes")
            for (entry,) in self._store.execute(
                "SELECT DISTINCT entry FROM journal WHERE entry != ''"
            ).fetchall():
                self._fold(entry)

    def _clock(self, entry: str) -> float:
        return float(
            self._store.value("SELECT max(clock) FROM journal WHERE entry = ?", entry) or 0
        )

    def _row(
        self, at: float, seen: float, entry: str, event: str, actor: Actor, cause: str, data: Json
    ) -> Row:
        """A new row, which comes after the clock `seen`."""
        clock = max(at, math.nextafter(seen, math.inf))
        return Row(
            0, at, entry, event, actor, cause, data, clock, os.urandom(16).hex(), self.machine
        )

    def _insert(self, rows: Sequence[Row]) -> None:
        self._store.execute_each(
            "INSERT INTO journal (at, entry, event, actor, cause, data, clock, id, machine)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (at, entry, event, actor, cause, json.dumps(data), *origin)
                for _, at, entry, event, actor, cause, data, *origin in rows
            ),
        )
        self.changed = self.changed or bool(rows)

    def _fold(self, entry: str) -> None:
        rows = list(self.rows(entry))
        state = None
        if any(row.event == "erased" for row in rows):
            self._erase(entry)
            return
        self._store.execute("DELETE FROM votes WHERE entry = ?", entry)
        self._count([row for row in rows if row.event == VOTE])
        for row in rows:
            if row.event != VOTE:
                state = apply_row(state, row)
        if state:
            self._keep(state)

    def _erase(self, entry: str) -> None:
        self._store.purge("entry", entry, spare=["journal"])
        # The one change that is ever made to a row: a name is often the user's own words.
        self._store.execute(
            "UPDATE journal SET data = json_replace(data, '$.name', 'erased')"
            " WHERE entry = ?1 AND json_extract(data, '$.name') != 'erased'"
            " AND EXISTS (SELECT 1 FROM journal WHERE event = 'erased' AND entry = ?1)",
            entry,
        )

    def _count(self, rows: Sequence[Row]) -> None:
        self._store.execute_each(
            _COUNT,
            (
                (row.entry, *ballot_of(row.data), pseudonym(row.data["voter"]), row.machine)
                for row in rows
            ),
        )
        self._store.execute_each(
            "DELETE FROM counters WHERE entry = ?", {(row.entry,) for row in rows}
        )

    def _keep(self, state: EntryState) -> None:
        self._store.execute(
            "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", *entry_row(state)
        )
