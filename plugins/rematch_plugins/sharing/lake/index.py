"""The lake's index: a database of its own, so that nothing from another machine is near
the library.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Self

from rematch_core.api import App, Json, NewerFormat, RematchError, progress_bar, pseudonym
from rematch_plugins.sharing.lake.files import Damaged, File, Folder, own_lake
from rematch_plugins.sharing.lake.tables import (
    CORRECTIONS,
    ERASED,
    INDEXED,
    QUOTES,
    SESSIONS,
    VOTES,
    Table,
)

_VERSION = 1
_BUSY_SECONDS = 60
#: The tables that `forget` reaches, each with the column that says when.
_FORGETTABLE = {SESSIONS.name: "started", CORRECTIONS.name: "at", QUOTES.name: "at"}


def index_path(app: App) -> Path:
    return app.root.path / "lake.db"


def branch_forms(branch: str) -> tuple[str, str]:
    """A branch may have left without its label, but never without its hash."""
    return branch, f"project-{branch.rpartition('-')[2]}"


def erased_entries(app: App) -> set[str]:
    return {row.entry for row in app.journal.rows(event="erased")}


@dataclass
class IndexResult:
    files: int = 0
    rows: int = 0
    damaged: list[str] = field(default_factory=list)


class Index:
    """Use it as a context manager."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._path = index_path(app)
        app.root.create()
        self.db = sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None)

    def __enter__(self) -> Self:
        try:
            self._prepare()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.db.close()
        if type(error) is sqlite3.DatabaseError:
            raise RematchError(
                f"{self._path} is damaged ({error}). Delete it, and import the lakes again."
            ) from None

    def _prepare(self) -> None:
        self.db.execute("PRAGMA secure_delete = ON")
        version = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            raise NewerFormat(self._path)
        if version < _VERSION:
            self._create_tables()

    def _create_tables(self) -> None:
        # Imported here: it is slow, and `report --lake` opens the index too.
        from sqlite_utils import Database

        db = Database(self.db, execute_plugins=False)
        with self._transaction():
            db.create_table(
                "files", {"name": str, "machine": str, "batch": int}, pk="name", if_not_exists=True
            )
            db.create_table("honoured", {"tombstones": int}, pk="tombstones", if_not_exists=True)
            for table in INDEXED:
                db.create_table(
                    table.name, table.types, pk=(*table.key, "machine"), if_not_exists=True
                )
            db.table(VOTES.name).create_index(["entry"], "votes_by_entry", if_not_exists=True)
            db.execute(f"PRAGMA user_version = {_VERSION}")

    def catch_up(self) -> IndexResult:
        return self.take_in(Folder(own_lake(self._app)))

    def take_in(self, folder: Folder) -> IndexResult:
        """Read the files that are new.

        A damaged one adds nothing, and the others are still read.
        """
        result = IndexResult()
        with self._transaction():
            known = {name for (name,) in self.db.execute("SELECT name FROM files")}
            files = [file for table in INDEXED for file in folder.files(table)]
            new = [file for file in files if _name(file) not in known]
            with progress_bar("Indexing", len(new)) as advance:
                for file in new:
                    self._read(file, result)
                    advance(1)
            self._forget(arrivals=bool(result.files))
        return result

    def machines(self) -> list[Json]:
        query = """SELECT machine, max(batch) / 1000.0,
            (SELECT count(*) FROM sessions WHERE machine = f.machine),
            (SELECT count(DISTINCT entry) FROM journal WHERE machine = f.machine AND status != ?)
            FROM files f GROUP BY machine"""
        own = self._app.journal.machine
        return [
            {
                "machine": machine,
                "own": machine == own,
                "exported": at,
                "sessions": sessions,
                "entries": entries,
            }
            for machine, at, sessions, entries in self.db.execute(query, (ERASED,))
        ]

    def _read(self, file: File, result: IndexResult) -> None:
        statement = _upsert(file.table)
        values = itemgetter(*file.table.types)
        stamp = {"machine": file.machine, "batch": file.batch}
        self.db.execute("SAVEPOINT file")
        try:
            rows = (values(row | stamp) for row in file.rows())
            result.rows += self.db.executemany(statement, rows).rowcount
            self.db.execute(
                "INSERT INTO files VALUES (?, ?, ?)", (_name(file), file.machine, file.batch)
            )
            result.files += 1
        except (Damaged, OSError, UnicodeError) as error:
            self.db.execute("ROLLBACK TO file")
            if isinstance(error, Damaged):
                result.damaged.append(str(error))
            else:
                result.damaged.append(f"{file.path} is unreadable: {error}")
        self.db.execute("RELEASE file")

    def _forget(self, *, arrivals: bool) -> None:
        """A machine's tombstones erase its own rows. This machine's erase everybody's, here."""
        count = self._app.journal.count("forgot")
        if not (
            self.db.execute("INSERT OR IGNORE INTO honoured VALUES (?)", (count,)).rowcount
            or arrivals
        ):
            return
        tombstones = self._app.sessions.tombstones
        self.db.create_function("doomed", 1, set(map(pseudonym, tombstones.names)).__contains__)
        for table, when in _FORGETTABLE.items():
            theirs = "(session, machine) IN (SELECT session, machine FROM forgotten)"
            self.db.execute(f"DELETE FROM {table} WHERE doomed(session) OR {theirs}")
            for branch, at in tombstones.branches.items():
                query = f"DELETE FROM {table} WHERE branch IN (?, ?) AND {when} <= ?"
                self.db.execute(query, (*branch_forms(branch), at))
        self._forget_entries(tombstones.branches)

    def _forget_entries(self, branches: dict[str, float]) -> None:
        """Only the row of an erasure stays, to meet older files that are imported later."""
        for entry in erased_entries(self._app):
            self.db.execute("DELETE FROM journal WHERE entry = ?", (entry,))
        theirs = "SELECT entry, machine FROM journal WHERE status = ?1"
        self.db.execute(
            f"DELETE FROM journal WHERE status != ?1 AND (entry, machine) IN ({theirs})", (ERASED,)
        )
        for branch, at in branches.items():
            placed = "SELECT entry, branch, max(clock) FROM journal WHERE at <= ?3 GROUP BY entry"
            query = (
                f"DELETE FROM journal WHERE entry IN (SELECT entry FROM ({placed}) WHERE branch IN "
                "(?1, ?2))"
            )
            self.db.execute(query, (*branch_forms(branch), at))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield


def _upsert(table: Table) -> str:
    """Files arrive in any order, so a row replaces only that of an earlier batch.

    The upsert of sqlite-utils takes no such condition, and is several times slower.
    """
    places = ", ".join("?" for _ in table.types)
    key = ", ".join(table.key)
    changes = ", ".join(f"{name} = excluded.{name}" for name in ("batch", *table.columns))
    return f"""INSERT INTO {table.name} VALUES ({places})
        ON CONFLICT ({key}, machine) DO UPDATE SET {changes} WHERE excluded.batch > batch"""


def _name(file: File) -> str:
    return f"{file.table.name}/{file.path.name}"
