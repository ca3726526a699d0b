"""Adding this machine's rows to a lake.

What is there already is read from the lake itself, so none is out of step.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from rematch_core.api import Json
from rematch_plugins.reports.source import plausible
from rematch_plugins.sharing.lake.files import Folder, Packed, pack
from rematch_plugins.sharing.lake.tables import EVENTS, INDEXED, Table

#: What is held of a row that never changes.
_UNCHANGING: Json = {}


class Writer:
    def __init__(self, folder: Folder, machine: str, *, dry_run: bool = False) -> None:
        self._folder = folder
        self._machine = machine
        self._dry_run = dry_run
        self._held: dict[str, dict[tuple[Any, ...], Json]] = {}
        #: The rows written, by table.
        self.written = Counter[str]()
        last = max(
            (batch for table in (*INDEXED, EVENTS) for batch in self.batches(table)), default=0
        )
        #: Milliseconds, so that batches in two folders are in order too. It rises whatever the
        #: clock does.
        self.batch = max(last + 1, time.time_ns() // 1_000_000)

    def batches(self, table: Table) -> set[int]:
        return {file.batch for file in self._folder.files(table, self._machine)}

    def held(self, table: Table) -> dict[tuple[Any, ...], Json]:
        """This machine's latest row for each key. Only the keys, for rows that never change."""
        if table.name not in self._held:
            rows = (row for file in self._folder.files(table, self._machine) for row in file.rows())
            self._held[table.name] = {table.identity(row): _kept(table, row) for row in rows}
        return self._held[table.name]

    def add_new(self, table: Table, rows: Iterable[Json]) -> None:
        self.add(table, pack(self._machine, self.batch, self._new(table, rows)))

    def _new(self, table: Table, rows: Iterable[Json]) -> Iterator[Json]:
        held = self.held(table)
        times = [name for name, kind in table.columns.items() if kind == "time"]
        for row in rows:
            row = row | {name: plausible(row[name]) for name in times}
            key = table.identity(row)
            kept = _kept(table, row)
            if held.get(key) != kept:
                held[key] = kept
                yield row

    def add(self, table: Table, content: Packed) -> None:
        if not self._dry_run:
            self._folder.write(table, content)
        if content.rows:
            self.written[table.name] += content.rows


def _kept(table: Table, row: Json) -> Json:
    return {name: row[name] for name in table.columns} if table.changes else _UNCHANGING
