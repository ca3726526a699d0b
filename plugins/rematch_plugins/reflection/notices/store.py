"""The lines written for sessions. Forgetting a session or an entry erases its own."""

import hashlib
import time
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from rematch_core.api import DAY, App, EntryState, Item, Schema, Session, printable

_SCHEMA = Schema(
    "notices",
    [
        [
            """CREATE TABLE notices (
                record TEXT, outcome TEXT, session TEXT, entry TEXT, key TEXT, text TEXT, at REAL,
                PRIMARY KEY (record, outcome))""",
            "CREATE INDEX notices_by_time ON notices (at)",
        ]
    ],
)
#: A line that no session has shown by then is no news.
_KEPT_SECONDS = 7 * DAY


class Outcome(StrEnum):
    SAVED = "saved"
    CHANGED = "changed"
    REPLACED = "replaced"
    KNOWN = "known"
    WITHDRAWN = "withdrawn"
    #: Stored, and not offered until the user agrees.
    HELD = "held"
    #: Held for findings that `allow:` waives.
    WAIVABLE = "waivable"
    #: For a model, or for a second telling. Only after these can a prompt still be saved.
    WAITS_FOR_MODEL = "waits-for-model"
    WAITS_FOR_REPEAT = "waits-for-repeat"
    NOT_DONE = "not-done"


class Notice(NamedTuple):
    outcome: Outcome
    text: str
    entry: str = ""
    #: Lines with the same key are shown once. By default each prompt's outcome has its own.
    key: str = ""


class Notices:
    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._app = app

    def outcomes(self, record: str) -> set[Outcome]:
        rows = self._app.store.execute("SELECT outcome FROM notices WHERE record = ?", record)
        return {Outcome(outcome) for (outcome,) in rows}

    def has(self, outcome: Outcome, key: str) -> bool:
        query = "SELECT 1 FROM notices WHERE outcome = ? AND key = ?"
        return bool(self._app.store.value(query, outcome, key))

    def add(self, session: Session, record: str, notice: Notice) -> None:
        if notice.outcome in self.outcomes(record):
            return
        self._app.store.put(
            "notices",
            record=record,
            outcome=notice.outcome,
            session=session.key,
            entry=notice.entry,
            key=notice.key or f"{notice.outcome}-{record}",
            text=printable(" ".join(notice.text.split())),
            at=time.time(),
        )
        # The snapshot is then written after this step, and not only after a model has answered.
        self._app.journal.changed = True


def learned_key(app: App, state: EntryState) -> str:
    """For the news that an entry has this line. New predicates alone are no news."""
    line = app.library.report(state).description
    return f"learned-{state.id}-{hashlib.sha256(line.encode(errors='replace')).hexdigest()[:12]}"


def digest(app: App) -> Iterator[Item]:
    app.store.ensure(_SCHEMA)
    query = "SELECT * FROM notices WHERE at > ? ORDER BY at"
    rows = app.store.execute(query, time.time() - _KEPT_SECONDS).fetchall()
    places = app.sessions.places({row["session"] for row in rows})
    for row in rows:
        if place := places.get(row["session"]):
            yield Item(
                f"rematch: {row['text']}",
                row["key"],
                {"outcome": row["outcome"]},
                branch=place[0],
                at_once=True,
                session=row["session"],
            )
