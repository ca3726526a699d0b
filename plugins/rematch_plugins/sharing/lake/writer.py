"""Adding this machine's rows to a lake.

What is there already is read from the lake itself, so none is out of step.
"""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rematch_core.api import Json
from rematch_plugins.reports.source import plausible
from rematch_plugins.sharing.lake.files import Folder
from rematch_plugins.sharing.lake.tables import EVENTS, INDEXED, Table


class Writer:
    def __init__(self, folder: Folder, machine: str, *, dry_run: bool = False) -> None:
        self._folder = folder
        self._machine = machine
        self._dry_run = dry_run
        self._held: dict[str, dict[tuple[Any, ...], Json]] = {}
        #: The rows written, by table.
        self.written = Counter[str]()
        self.batch = max(
            (batch for table in (*INDEXED, EVENTS) for batch in self.batches(table)), default=0
        )
        self.next_batch()

    def next_batch(self) -> None:
        """Milliseconds, so that batches in two folders are in order too.

        It rises whatever the clock does.
        """
        self.batch = max(self.batch + 1, time.time_ns() // 1_000_000)

    def batches(self, table: Table) -> set[int]:
        return {file.batch for file in self._folder.files(table, self._machine)}

    def held(self, table: Table) -> dict[tuple[Any, ...], Json]:
        """This machine's latest row for each key. Only the keys, for rows that never change."""
        if table.name not in self._held:
            rows = (row for file in self._folder.files(table, self._machine) for row in file.rows())
            columns = table.columns if table.changes else {}
            self._held[table.name] = {
                table.identity(row): {name: row[name] for name in columns} for row in rows
            }
        return self._held[table.name]

    def add_new(self, table: Table, rows: Iterable[Json]) -> None:
        held = self.held(table)
        new = []
        times = [name for name, kind in table.columns.items() if kind == "time"]
        for row in rows:
            row = row | {name: plausible(row[name]) for name in times}
            key = table.identity(row)
            kept = row if table.changes else {}
            if held.get(key) != kept:
                held[key] = kept
                new.append(row)
        self.add(table, new)

    def add(self, table: Table, rows: Iterable[Json]) -> None:
        if self._dry_run:
            count = sum(1 for _ in rows)
        else:
            count = self._folder.write(table, self._machine, self.batch, rows)
        if count:
            self.written[table.name] += count
