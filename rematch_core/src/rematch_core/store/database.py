"""The SQLite database: its connection, transactions and migrations."""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rematch_core.base.errors import REPAIR, NewerFormat
from rematch_core.base.root import Root

if TYPE_CHECKING:
    from sqlite_utils import Database

Migration = Callable[["Database"], None] | Sequence[str]

BUSY_SECONDS = 60
#: 32 MB, taken only as needed. The journal's indexes are read in no order, and outgrow the default.
CACHE = "PRAGMA cache_size = -32000"
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "Another rematch process is holding it. Try again when that has finished.",
    **dict.fromkeys(
        (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR), "Check that the disk has room, then try again."
    ),
    **dict.fromkeys(
        (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
        "Check that the disk has room, and that you may write to its folder. "
        "An agent's sandbox may not: use a terminal of your own.",
    ),
}


@dataclass(frozen=True)
class Schema:
    """Tables that one owner keeps.

    Each migration is a function of a sqlite-utils `Database`, or a list of SQL statements. Add to
    the end, and never change one.

    `rematch forget` deletes a session's rows from every table that has a `session` column, and an
    erased entry's rows from every table that has an `entry` column.
    """

    name: str
    migrations: Sequence[Migration]


def is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def explain_failure(root: Root, error: BaseException) -> str:
    """What to tell the user about an error of SQLite's that is not a bug; empty for any other."""
    if is_damage(error):
        return f"{root.database} is damaged ({error}). Run `{REPAIR}`."
    remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return f"{root.database}: {error}. {remedy}" if remedy else ""


def _connect(root: Root, locking: str) -> sqlite3.Connection:
    connection = sqlite3.connect(root.database, timeout=BUSY_SECONDS, isolation_level=None)
    connection.row_factory = sqlite3.Row
    try:
        connection.execute(f"PRAGMA locking_mode = {locking}")
        connection.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        connection.close()  # Windows cannot replace a damaged file that is still open
        raise
    return connection


def _apply(schema: Schema, connection: sqlite3.Connection) -> None:
    # Imported here: it takes a quarter of a second, and most runs have nothing to migrate.
    from sqlite_utils import Database, Migrations

    migrations = Migrations(schema.name)
    for number, migration in enumerate(schema.migrations, 1):

        def migrate(db: Database, /, migration: Migration = migration) -> None:
            if callable(migration):
                migration(db)
                return
            for statement in migration:
                db.execute(statement)

        migrations(name=str(number))(migrate)
    migrations.apply(Database(connection, execute_plugins=False))


class Store:
    """The root's database. A plugin's SQL may name only its own tables."""

    def __init__(self, root: Root) -> None:
        root.create()
        self.root = root
        self._ready: set[str] = set()
        #: Work on files, by name, that waits for the open transaction and is dropped if that is
        #: rolled back.
        self.after_commit: dict[str, Callable[[], object]] = {}
        try:
            self._db = _connect(root, "NORMAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_IOERR_SHMSIZE:
                raise
            # A full disk has no room for the index that readers share. One that holds the
            # database alone keeps that in memory.
            self._db = _connect(root, "EXCLUSIVE")
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.execute(CACHE)

    def execute(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def execute_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement with each row of values."""
        self._db.executemany(sql, rows)

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self._db.execute(sql, values).fetchone()
        return row and row[0]

    def define(self, function: Callable[..., Any]) -> None:
        """Let SQL call a pure function by its name."""
        self._db.create_function(function.__name__, -1, function, deterministic=True)

    def put(self, table: str, /, **row: object) -> None:
        """Insert or replace a row."""
        columns = ", ".join(row)
        marks = ", ".join("?" * len(row))
        self._db.execute(
            f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({marks})", tuple(row.values())
        )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Takes the write lock at once: in WAL mode, a reader that later writes fails
        instead of waiting.
        """
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        try:
            with self._db:
                yield
        finally:
            actions = self.after_commit
            self.after_commit = {}
        for action in actions.values():
            action()

    def ensure(self, schema: Schema) -> None:
        """Bring `schema`'s tables up to date. Call it outside a transaction."""
        if schema.name in self._ready:
            return
        applied = 0
        if self.value("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'"):
            applied = self.value(
                "SELECT count(*) FROM _sqlite_migrations WHERE migration_set = ?", schema.name
            )
        if applied > len(schema.migrations):
            raise NewerFormat(self.root.database)
        if applied < len(schema.migrations):
            if self._db.in_transaction:
                # A migration has a connection of its own, which would wait for this one's lock.
                raise RuntimeError(f"The schema {schema.name} was first used in a transaction.")
            if self.value("PRAGMA main.locking_mode") == "normal":
                self._migrate(schema)
            elif applied == 0:
                self._stand_in(schema)
            else:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.root.database))
        self._ready.add(schema.name)

    def _migrate(self, schema: Schema) -> None:
        from filelock import FileLock  # slow to import, and most runs have nothing to migrate

        connection = sqlite3.connect(self.root.database, timeout=BUSY_SECONDS)
        with FileLock(self.root.run / "migrate.lock"), closing(connection):
            connection.execute("PRAGMA journal_mode = WAL")
            _apply(schema, connection)

    def _stand_in(self, schema: Schema) -> None:
        """On a full disk, tables that were never made are empty ones in memory.

        Nothing can be written from then on, since it would be lost.
        """
        tables = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%sqlite%'"
        with closing(sqlite3.connect(":memory:")) as memory:
            for (statement,) in self.execute(tables):  # a migration may read the core's
                memory.execute(statement)
            _apply(schema, memory)
            self.execute("ATTACH ':memory:' AS ?", schema.name)
            self._db.deserialize(memory.serialize(), name=schema.name)
        self.execute("PRAGMA query_only = ON")

    def purge(self, column: str, value: str, *, spare: Sequence[str] = ()) -> None:
        """Delete the rows with this `value` from every table that has the `column`."""
        tables = self.execute(
            "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c "
            "WHERE m.type = 'table' AND c.name = ?",
            column,
        )
        for (table,) in tables.fetchall():
            if table not in spare:
                self.execute(f'DELETE FROM "{table}" WHERE {column} = ?', value)

    def compact(self) -> bool:
        """Leave no deleted text in free pages or the write-ahead log.

        False if a reader is holding the log.
        """
        self.execute("VACUUM")
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()
