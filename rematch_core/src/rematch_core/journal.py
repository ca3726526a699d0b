"""The append-only record of every decision, and the indexes that are derived from it."""

import json
import os
import time
from collections.abc import Iterator

from rematch_core.files import Json
from rematch_core.state import ACTIVE, Actor, EntryState, Row, apply_row
from rematch_core.store import Store

VOTE = "vote"


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        #: True once this process has written something that sessions have yet to be told.
        self.changed = False

    @property
    def head(self) -> int:
        return int(self._store.value("SELECT coalesce(max(seq), 0) FROM journal"))

    def append(self, entry: str, event: str, actor: Actor, cause: str, data: Json) -> None:
        """Only the gate writes events that change an entry. `cause` and `data` never hold the user's words."""
        with self._store.transaction():
            at = time.time()
            cursor = self._store.execute(
                "INSERT INTO journal (id, machine, at, entry, event, actor, cause, data)"
                " SELECT ?, id, ?, ?, ?, ?, ?, ? FROM machine",
                *(os.urandom(16).hex(), at, entry, event, actor, cause, json.dumps(data)),
            )
            self._index(Row(cursor.lastrowid or 0, at, entry, event, actor, cause, data))
        self.changed = True

    def rows(self, entry: str | None = None, event: str | None = None) -> Iterator[Row]:
        """The rows of one entry or of all, of one event or of any. Rows about no entry have the entry ""."""
        wanted = {column: value for column, value in (("entry", entry), ("event", event)) if value is not None}
        where = " AND ".join([f"{column} = ?" for column in wanted] or ["1"])
        query = f"SELECT seq, at, entry, event, actor, cause, data FROM journal WHERE {where} ORDER BY seq"
        for seq, at, entry_id, name, actor, cause, data in self._store.execute(query, *wanted.values()):
            yield Row(seq, at, entry_id, name, actor, cause, json.loads(data))

    def state(self, entry: str) -> EntryState | None:
        stored = self._store.value("SELECT state FROM entries WHERE entry = ?", entry)
        return EntryState.from_json(json.loads(stored)) if stored else None

    def rebuild(self) -> None:
        """Derive the entries and the votes again."""
        with self._store.transaction():
            self._store.execute("DELETE FROM entries")
            self._store.execute("DELETE FROM votes")
            for row in list(self.rows()):
                self._index(row)

    def _index(self, row: Row) -> None:
        if row.event == VOTE:
            self._store.put("votes", entry=row.entry, **row.data)
            self._store.execute("DELETE FROM counters WHERE entry = ?", row.entry)
        elif state := apply_row(self.state(row.entry), row):
            counted = state.standing in ACTIVE and state.status != "refused"
            always_on = state.current.always_on if counted else 0
            stored = json.dumps(vars(state))
            self._store.put(
                "entries", entry=state.id, name=state.name, branch=state.branch, always_on=always_on, state=stored
            )
        elif row.entry:
            self._store.purge("entry", row.entry, spare=["journal"])
