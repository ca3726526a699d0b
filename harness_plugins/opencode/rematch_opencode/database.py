"""OpenCode's SQLite store.

The same file holds credentials and a huge event log, which are never read.
"""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

from rematch_core.api import Found, Json, RematchError, Source
from rematch_harness_kit.jsonl import parse_line
from rematch_opencode.transcript import Message, Transcript, describe_damage, start_of

MAGIC = b"SQLite format 3\0"
_COLUMNS = {
    "session": ("id", "parent_id", "directory", "version", "time_created", "time_updated"),
    "message": ("id", "session_id", "time_created", "time_updated", "data"),
    "part": ("id", "message_id", "session_id", "data"),
}
#: A session's own row is not touched by every change.
_PROGRESS = """SELECT count(*), max(time_updated), (SELECT count(*) FROM part
WHERE session_id = :id)
FROM message WHERE session_id = :id"""
_MESSAGES = (
    "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? AND time_created >= ? "
    "ORDER BY time_created, id"
)


def wal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    # Recent rows may be only in the WAL. Without one, a plain read-only open makes side files, or
    # fails to.
    mode = "mode=ro" if wal_of(path).exists() else "immutable=1"
    try:
        with closing(
            sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, timeout=1)
        ) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise RematchError(f"SQLite could not read it: {error}.") from None


def missing_columns(database: sqlite3.Connection) -> list[str]:
    present = {
        table: {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
        for table in _COLUMNS
    }
    return [
        f"{table}.{name}"
        for table, names in _COLUMNS.items()
        for name in names
        if name not in present[table]
    ]


def parent_of(path: Path, session: str) -> str:
    """Empty for a top session, and when the database cannot say."""
    with suppress(RematchError), opened(path) as database:
        for (parent,) in database.execute("SELECT parent_id FROM session WHERE id = ?", (session,)):
            return str(parent or "")
    return ""


def read_database(source: Source) -> Iterator[Found]:
    """The cursor holds, by session, how far it had got and the time before which it
    need not be read again.
    """
    source.many = True
    notes = source.cursor.setdefault("sessions", {})
    damaged = hollow = 0
    with opened(source.path) as database:
        if missing := missing_columns(database):
            raise RematchError(
                f"OpenCode's schema has changed: it has no {', '.join(missing)}. Upgrade rematch."
            )
        for top, family in _families(database).items():
            if (source.only and top not in source.only) or not source.is_mine(top):
                continue
            progress = {
                s["id"]: list(database.execute(_PROGRESS, {"id": s["id"]}).fetchone())
                for s in family
            }
            changed = [
                s for s in family if notes.get(s["id"], {}).get("progress") != progress[s["id"]]
            ]
            if any(progress[session["id"]][0] for session in changed):
                yield Found(top, start_of(family[0]))
            if top in source.refused:
                continue
            readers = {session["id"]: Transcript(session) for session in changed}
            streams = [
                reader.records(_messages(database, name, notes.get(name, {}).get("since", 0)))
                for name, reader in readers.items()
                if progress[name][0]
            ]
            yield from (
                Found(top, record) for record in heapq.merge(*streams, key=attrgetter("at"))
            )
            notes |= {
                name: {"progress": progress[name], "since": r.final_before}
                for name, r in readers.items()
            }
            damaged += sum(reader.damaged for reader in readers.values())
            hollow += sum(
                s["time"]["updated"] > s["time"]["created"] and not progress[s["id"]][0]
                for s in changed
            )
    if damaged:
        source.report(describe_damage(damaged))
    if hollow:
        source.report(
            f"{hollow} of its sessions have no rows in `message`; "
            "a newer OpenCode may keep them elsewhere."
        )


def _families(database: sqlite3.Connection) -> dict[str, list[Json]]:
    """Each top session's id, with itself and then its subagents' sessions."""
    rows = database.execute(
        f"SELECT {', '.join(_COLUMNS['session'])} FROM session ORDER BY time_created"
    ).fetchall()
    tops: dict[str, str] = {}
    families = defaultdict(list)
    for name, parent, directory, version, created, updated in rows:
        tops[name] = tops.get(parent, parent) or name
        time = {"created": created, "updated": updated}
        session = {
            "id": name,
            "parentID": parent,
            "directory": directory,
            "version": version,
            "time": time,
        }
        families[tops[name]].append(session)
    return families


def _messages(database: sqlite3.Connection, session: str, since: int) -> Iterator[Message]:
    for name, data in database.execute(_MESSAGES, (session, since)):
        parts = database.execute(
            "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", (name,)
        )
        objects = [parse_line(blob or b"")[0] for blob in (data, *(part for (part,) in parts))]
        if all(objects):
            yield {"info": objects[0][0], "parts": [found[0] for found in objects[1:]]}
        else:
            yield {}
