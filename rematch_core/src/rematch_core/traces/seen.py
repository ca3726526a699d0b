"""Telling a record from a repeat of it, in bounded memory however long the session."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING

from rematch_core.traces.records import Record

if TYPE_CHECKING:
    from sqlite3 import Connection

#: About 60 MB. A transcript needs gigabytes to have more records.
_IN_MEMORY = 500_000


class Seen:
    """The kinds and ids of one session's records so far."""

    def __init__(self) -> None:
        self._first: set[str] = set()

    def add(self, record: Record) -> bool:
        """Note a record, and say whether it is new."""
        identity = f"{record.kind} {record.id}"
        if identity in self._first:
            return False
        if len(self._first) < _IN_MEMORY:
            self._first.add(identity)
            return True
        key = identity.encode(errors="surrogatepass")
        return self._rest.execute("INSERT OR IGNORE INTO seen VALUES (?)", (key,)).rowcount == 1

    @cached_property
    def _rest(self) -> "Connection":
        import sqlite3  # a session child reads traces, and must start quickly

        # With no name, SQLite keeps it in a temporary file that even a kill does not leave behind.
        database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, database.close)
        database.execute("PRAGMA cache_size = -32000")
        database.execute("CREATE TABLE seen (identity BLOB PRIMARY KEY) WITHOUT ROWID")
        return database
