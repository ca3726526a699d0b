"""What reflection remembers between passes, so that nothing is paid for twice."""

import json
import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rematch_core.api import App, Route, Schema, Session, one_line, printable, redact

#: The wait after a session's first failed attempt, and after its second. The third is its last.
BACK_OFF = (300, 1800)

#: `waiting` for the model editor, `settled` by a model, or `passed` on to the embedded editor.
Stage = Literal["waiting", "settled", "passed"]

_SCHEMA = Schema(
    "reflect",
    [
        [
            "CREATE TABLE classified (record TEXT PRIMARY KEY, session TEXT, stage TEXT, "
            "gist TEXT)",
            "CREATE TABLE followed (session TEXT PRIMARY KEY, activity INTEGER, situations TEXT)",
            "CREATE TABLE attempts (session TEXT PRIMARY KEY, route TEXT, failures INTEGER, "
            "at REAL, error TEXT)",
            """CREATE TABLE fixes (
                failed TEXT PRIMARY KEY, session TEXT, signature TEXT, settled INTEGER)""",
            "CREATE INDEX fixes_by_signature ON fixes (signature)",
        ]
    ],
)
#: How many of the latest corrections a new one is compared with.
_COMPARED = 2000


class Attempts(NamedTuple):
    """A session's failures since its last success, on one route. Another model starts afresh."""

    route: str
    failures: int
    at: float
    error: str

    @property
    def due(self) -> bool:
        if not self.failures:
            return True
        return (
            self.failures <= len(BACK_OFF) and time.time() >= self.at + BACK_OFF[self.failures - 1]
        )


class Notebook:
    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._store = app.store

    def stage(self, record: str) -> Stage | None:
        """None for an input that no model has read."""
        stage: Stage | None = self._store.value(
            "SELECT stage FROM classified WHERE record = ?", record
        )
        return stage

    def gist(self, record: str) -> str:
        return self._store.value("SELECT gist FROM classified WHERE record = ?", record) or ""

    def note(self, record: str, session: str, stage: Stage, gist: str = "") -> None:
        self._store.put(
            "classified",
            record=record,
            session=session,
            stage=stage,
            gist=gist or self.gist(record),
        )

    def unlearned(self, but_thread: str) -> dict[str, str]:
        """The gist of each correction that no entry holds, by its record."""
        query = """SELECT record, gist FROM classified JOIN redirects USING (record)
            JOIN sessions ON sessions.session = redirects.session
            WHERE gist != '' AND lesson = '' AND thread != ? ORDER BY at DESC LIMIT ?"""
        return dict(self._store.execute(query, but_thread, _COMPARED).fetchall())

    def followed(self, session: Session) -> tuple[int, set[str]]:
        """How many of the session's inputs and calls a classifier has seen, and the
        situations among them.
        """
        row = self._store.execute(
            "SELECT activity, situations FROM followed WHERE session = ?", session.key
        ).fetchone()
        return (row[0], set(json.loads(row[1]))) if row else (0, set())

    def follow(self, session: Session, activity: int, situations: Iterable[str]) -> None:
        self._store.put(
            "followed",
            session=session.key,
            activity=activity,
            situations=json.dumps(sorted(situations)),
        )

    def attempts(self, session: Session, route: Route) -> Attempts | None:
        query = "SELECT route, failures, at, error FROM attempts WHERE session = ? AND route = ?"
        row = self._store.execute(query, session.key, str(route)).fetchone()
        return Attempts(*row) if row else None

    def exhausted(self) -> dict[str, str]:
        """The sessions that have had their last attempt, each with its route."""
        query = "SELECT session, route FROM attempts WHERE failures > ?"
        return dict(self._store.execute(query, len(BACK_OFF)).fetchall())

    def last_error(self) -> str:
        return self._store.value("SELECT error FROM attempts ORDER BY at DESC") or ""

    def fail(self, session: Session, route: Route, error: str, *, attempts: int = 1) -> None:
        earlier = self.attempts(session, route)
        failures = attempts + (earlier.failures if earlier else 0)
        latest = Attempts(
            str(route), failures, time.time(), printable(one_line(redact(error), 400))
        )
        self._store.put("attempts", session=session.key, **latest._asdict())

    def succeed(self, session: Session) -> None:
        self._store.execute("DELETE FROM attempts WHERE session = ?", session.key)

    def note_fix(self, session: Session, failed: str, signature: str) -> None:
        self._store.execute(
            "INSERT OR IGNORE INTO fixes VALUES (?, ?, ?, 0)", failed, session.key, signature
        )

    def unsettled_fixes(self, signature: str) -> list[tuple[str, str]]:
        """The session and the failed call of each. Empty once an editor has seen this signature."""
        rows = self._store.execute(
            "SELECT * FROM fixes WHERE signature = ? ORDER BY rowid DESC", signature
        ).fetchall()
        return (
            []
            if any(row["settled"] for row in rows)
            else [(row["session"], row["failed"]) for row in rows]
        )

    def settle_fixes(self, signature: str) -> None:
        self._store.execute("UPDATE fixes SET settled = 1 WHERE signature = ?", signature)
