"""The core's tables.

`journal` and `contents` are the record; the others are indexes and work lists.
"""

from typing import TYPE_CHECKING

from rematch_core.store.database import Schema

if TYPE_CHECKING:
    from sqlite_utils import Database

#: The one change that a row may have is the blanking of an erased entry's name.
_APPEND_ONLY = [
    """CREATE TRIGGER journal_no_update BEFORE UPDATE ON journal
        WHEN NOT EXISTS (SELECT 1 FROM journal WHERE event = 'erased' AND entry = old.entry)
        BEGIN SELECT RAISE(ABORT, 'append-only'); END""",
    """CREATE TRIGGER journal_no_delete BEFORE DELETE ON journal
        BEGIN SELECT RAISE(ABORT, 'append-only'); END""",
]


def _create(db: "Database") -> None:
    _create_journal(db)
    _create_library(db)
    _create_votes(db)
    _create_sessions(db)
    _create_corrections(db)


def _create_journal(db: "Database") -> None:
    db.create_table("machine", {"id": str}, not_null=["id"])
    db.execute("INSERT INTO machine VALUES (lower(hex(randomblob(8))))")
    columns = {
        "id": str,
        "machine": str,
        "at": float,
        "entry": str,
        "event": str,
        "actor": str,
        "cause": str,
        "data": str,
        "clock": float,
    }
    journal = db.create_table("journal", {"seq": int, **columns}, pk="seq", not_null=list(columns))
    journal.create_index(["id"], "journal_by_id", unique=True)
    journal.create_index(["entry", "clock", "id"], "journal_by_entry")
    journal.create_index(["event", "entry"], "journal_by_event")
    for trigger in _APPEND_ONLY:
        db.execute(trigger)


def _create_library(db: "Database") -> None:
    db.create_table(
        "contents",
        {"entry": str, "revision": str, "path": str, "body": bytes},
        pk=("entry", "revision", "path"),
    )
    db.create_table(
        "reports",
        {"entry": str, "revision": str, "report": str},
        pk=("entry", "revision"),
        not_null=["report"],
    )
    entries = db.create_table(
        "entries",
        {"entry": str, "name": str, "branch": str, "always_on": int, "state": str},
        pk="entry",
    )
    entries.create_index(["branch", "name"], "entries_by_branch")
    db.create_table(
        "folders", {"entry": str, "revision": str, "path": str, "fingerprint": str}, pk="entry"
    )
    db.create_table("vacated", {"path": str}, pk="path")


def _create_votes(db: "Database") -> None:
    columns = {
        "entry": str,
        "voter": str,
        "thread": str,
        "vote": str,
        "at": float,
        "model": str,
        "pseudonym": str,
        "machine": str,
    }
    votes = db.create_table("votes", columns, pk=("entry", "pseudonym"))
    votes.create_index(["entry", "at"], "votes_by_time")
    votes.create_index(["entry", "vote", "at"], "votes_by_kind")
    db.create_table("counters", {"entry": str, "since": float, "counts": str}, pk="entry")
    db.create_table("bookmarks", {"step": str, "seq": int}, pk="step")


def _create_sessions(db: "Database") -> None:
    columns = {
        "session": str,
        "harness": str,
        "branch": str,
        "cwd": str,
        "transcript": str,
        "thread": str,
        "provider": str,
        "model": str,
        "started": float,
        "last": float,
        "ended": int,
        "live": int,
        "offered": int,
        "gap": int,
        "prompts": int,
        "tool_calls": int,
        "tool_errors": int,
        "aborts": int,
        "commands": int,
        "size": int,
    }
    sessions = db.create_table("sessions", columns, pk="session")
    sessions.create_index(["branch", "last"], "sessions_by_branch")
    sessions.create_index(["thread"], "sessions_by_thread")
    db.create_table("progress", {"session": str, "step": str, "size": int}, pk=("session", "step"))


def _create_corrections(db: "Database") -> None:
    columns = {
        "record": str,
        "session": str,
        "branch": str,
        "at": float,
        "score": float,
        "kind": str,
        "durable": int,
        "about": str,
        "concerns": str,
        "lesson": str,
    }
    redirects = db.create_table("redirects", columns, pk="record")
    redirects.create_index(["session"], "redirects_by_session")
    db.create_table("readings", {"session": str, "size": int, "situations": str}, pk="session")


_ADD_RELAYED = ["ALTER TABLE sessions ADD COLUMN relayed INTEGER NOT NULL DEFAULT 0"]

CORE = Schema("core", [_create, _ADD_RELAYED])
