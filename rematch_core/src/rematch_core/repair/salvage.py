"""Copying what SQLite can still read from a damaged database into a new one."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rematch_core.base.errors import NewerFormat
from rematch_core.base.root import Root
from rematch_core.store.database import Store
from rematch_core.store.schema import CORE

_MIGRATIONS = "_sqlite_migrations"
#: With no known last row, the search for readable rows past the damage gives up after this many in
#: vain.
_PROBES = 20_000
#: A damaged page can hold anything, bytes that are not UTF-8 included.
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError)


@dataclass
class Salvage:
    #: False if not even the list of tables could be read.
    opened: bool = False
    #: The tables that may have lost rows.
    damaged: set[str] = field(default_factory=set)


def salvage(source: Path, into: Root) -> Salvage:
    result = Salvage()
    with closing(Store(into)) as new, closing(sqlite3.connect(source)) as old:
        new.ensure(CORE)
        old.row_factory = sqlite3.Row
        try:
            # With this, SQLite also reads a file that has been cut short.
            old.execute("PRAGMA writable_schema = ON")
            old.execute("SELECT 1 FROM sqlite_master").fetchone()
        except _UNREADABLE:
            return result
        result.opened = True
        with new.transaction():
            _create_plugin_tables(old, new, source, result)
            tables = new.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
            )
            for table in {name for (name,) in tables.fetchall()} - {_MIGRATIONS}:
                _copy(old, new, table, result)
            new.execute("DELETE FROM machine WHERE rowid < (SELECT max(rowid) FROM machine)")
    return result


def _create_plugin_tables(
    old: sqlite3.Connection, new: Store, source: Path, result: Salvage
) -> None:
    """All or none: tables without their list of migrations could never be brought up to date."""
    parts = list(_rows(old, "sqlite_master", result))
    migrations = list(_rows(old, _MIGRATIONS, result))
    if sum(row["migration_set"] == CORE.name for row in migrations) > len(CORE.migrations):
        raise NewerFormat(source)
    if result.damaged:
        result.damaged = {"plugins' tables"}
        return
    for part in parts:
        known = new.value("SELECT 1 FROM sqlite_master WHERE name = ?", part["name"])
        if part["sql"] and not known and not part["name"].startswith("sqlite_"):
            new.execute(part["sql"])
    for row in migrations:
        if row["migration_set"] != CORE.name:
            new.put(_MIGRATIONS, **{key: value for key, value in dict(row).items() if key != "id"})


def _copy(old: sqlite3.Connection, new: Store, table: str, result: Salvage) -> None:
    for row in _rows(old, table, result):
        try:
            if table in ("journal", "reports"):
                dict(json.loads(row["data" if table == "journal" else "report"]))
            names = ", ".join(f'"{name}"' for name in dict(row))
            marks = ", ".join("?" * len(row))
            new.execute(f'INSERT OR REPLACE INTO "{table}" ({names}) VALUES ({marks})', *row)
        except (ValueError, TypeError, sqlite3.IntegrityError):
            result.damaged.add(table)


def _rows(old: sqlite3.Connection, table: str, result: Salvage) -> Iterator[sqlite3.Row]:
    """A scan stops at the first bad page, so after one the rows are asked for one by one."""
    with suppress(*_UNREADABLE):
        rows = old.execute(f'SELECT * FROM "{table}" NOT INDEXED').fetchall()
        yield from rows
        return
    result.damaged.add(table)
    last = rowid = 0
    with suppress(*_UNREADABLE):
        last = old.execute(f'SELECT max(rowid) FROM "{table}" NOT INDEXED').fetchone()[0] or 0
    # A garbled page can claim any last row, so the search stays bounded.
    limit = min(last, 50 * _PROBES) + _PROBES
    while (rowid := rowid + 1) <= limit:
        with suppress(*_UNREADABLE):
            if row := old.execute(f'SELECT * FROM "{table}" WHERE rowid = ?', (rowid,)).fetchone():
                limit = max(limit, rowid + _PROBES)
                yield row
