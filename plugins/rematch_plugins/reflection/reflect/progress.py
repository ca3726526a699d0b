"""What reflection remembers between passes, so that nothing is paid for twice."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rematch_core.api import App, Route, Run, Schema, Session, one_line, printable, redact

#: The step that notes and flags a session's prompts.
HEAR = "hear"
#: The step that is done once a classifier has read all of a session's prompts.
READ = "read"
#: The wait after a first failed attempt, and after a second. The third is the last.
BACK_OFF = (300, 1800)

_SCHEMA = Schema(
    "reflect",
    [
        [
            "CREATE TABLE classified (record TEXT PRIMARY KEY, session TEXT, stage TEXT, "
            "gist TEXT)",
            "CREATE TABLE followed (session TEXT PRIMARY KEY, activity INTEGER, situations TEXT)",
            """CREATE TABLE attempts (
                session TEXT PRIMARY KEY, route TEXT, failures INTEGER, at REAL, error TEXT)""",
            """CREATE TABLE fixes (
                failed TEXT PRIMARY KEY, session TEXT, signature TEXT, settled INTEGER)""",
            "CREATE INDEX fixes_by_signature ON fixes (signature)",
        ],
        [
            "DROP TABLE classified",
            "DROP TABLE followed",
            "DROP TABLE attempts",
            "DROP TABLE fixes",
            """CREATE TABLE prompts (
                record TEXT PRIMARY KEY, session TEXT, at REAL, digest TEXT, flagged INTEGER,
                read INTEGER)""",
            "CREATE INDEX prompts_by_session ON prompts (session)",
            "CREATE INDEX prompts_by_digest ON prompts (digest, read)",
            "CREATE TABLE situations (session TEXT, entry TEXT, PRIMARY KEY (session, entry))",
            """CREATE TABLE attempts (
                subject TEXT PRIMARY KEY, session TEXT, route TEXT, failures INTEGER, at REAL,
                error TEXT)""",
        ],
    ],
)


def pending(app: App, run: Run, step: str) -> list[Session]:
    """The sessions of this run that `step` has yet to see as they now stand."""
    waiting = app.sessions.pending(step)
    return [session for session in waiting if not run.sessions or session.key in run.sessions]


def pending_and_heard(app: App, run: Run, step: str) -> list[Session]:
    """A session whose prompts were not noted, as on a full disk, would seem to have none left."""
    waiting = pending(app, run, step)
    unheard = {session.key for session in app.sessions.pending(HEAR)}
    return [session for session in waiting if session.key not in unheard]


class Heard(NamedTuple):
    """One typed prompt."""

    record: str
    session: str
    at: float
    #: Prompts with the same digest are read once.
    digest: str
    flagged: bool
    read: bool = False


class Prompts:
    """Which typed prompts a classifier has read. Their text stays in the traces."""

    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._store = app.store

    def get(self, record: str) -> Heard | None:
        return next(iter(self._select("record = ?", record)), None)

    def records_of(self, key: str) -> set[str]:
        rows = self._store.execute("SELECT record FROM prompts WHERE session = ?", key)
        return {record for (record,) in rows}

    def unread(self, key: str) -> list[Heard]:
        return self._select("session = ? AND NOT read", key)

    def unread_sessions(self) -> set[str]:
        rows = self._store.execute("SELECT DISTINCT session FROM prompts WHERE NOT read")
        return {key for (key,) in rows}

    def add(self, prompt: Heard) -> bool:
        """Returns whether it is new."""
        query = "INSERT OR IGNORE INTO prompts VALUES (?, ?, ?, ?, ?, ?)"
        return self._store.execute(query, *prompt).rowcount == 1

    def remove(self, record: str) -> None:
        self._store.execute("DELETE FROM prompts WHERE record = ?", record)

    def mark_read(self, record: str) -> None:
        self._store.execute("UPDATE prompts SET read = 1 WHERE record = ?", record)

    def times(self, digest: str) -> int:
        """In how many sessions these words were typed."""
        query = "SELECT count(DISTINCT session) FROM prompts WHERE digest = ?"
        return int(self._store.value(query, digest))

    def twins(self, of: Iterable[str] | None = None) -> list[tuple[Heard, list[Heard]]]:
        """Each unread prompt whose words have been read, with the prompts in which they were.

        `of` narrows it to the words of these prompts.
        """
        where = """NOT read AND EXISTS (
            SELECT 1 FROM prompts twin WHERE twin.digest = prompts.digest AND twin.read)"""
        values = []
        if of is not None:
            where += """ AND digest IN (
                SELECT digest FROM prompts WHERE record IN (SELECT value FROM json_each(?)))"""
            values.append(json.dumps(list(of)))
        rows = self._store.execute(f"SELECT * FROM prompts WHERE {where} ORDER BY rowid", *values)
        unread = [Heard(*row) for row in rows]
        digests = {prompt.digest for prompt in unread}
        read = {digest: self._select("digest = ? AND read", digest) for digest in digests}
        return [(prompt, read[prompt.digest]) for prompt in unread]

    def note_situations(self, key: str, entries: Iterable[str]) -> None:
        for entry in entries:
            self._store.put("situations", session=key, entry=entry)

    def situations(self, key: str) -> set[str]:
        rows = self._store.execute("SELECT entry FROM situations WHERE session = ?", key)
        return {entry for (entry,) in rows}

    def _select(self, where: str, value: str) -> list[Heard]:
        rows = self._store.execute(f"SELECT * FROM prompts WHERE {where} ORDER BY at", value)
        return [Heard(*row) for row in rows]


class Attempts:
    """Failed calls since the last success, for each session or lesson.

    Another model starts afresh.
    """

    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._store = app.store

    def failures(self, subject: str, route: Route) -> int:
        query = "SELECT failures FROM attempts WHERE subject = ? AND route = ?"
        return int(self._store.value(query, subject, str(route)) or 0)

    def is_due(self, subject: str, route: Route) -> bool:
        failures = self.failures(subject, route)
        if not 0 < failures <= len(BACK_OFF):
            return not failures
        at: float = self._store.value("SELECT at FROM attempts WHERE subject = ?", subject)
        return time.time() >= at + BACK_OFF[failures - 1]

    def exhausted(self) -> dict[str, str]:
        """The subjects that have had their last attempt, each with its route."""
        query = "SELECT subject, route FROM attempts WHERE failures > ?"
        return dict(self._store.execute(query, len(BACK_OFF)).fetchall())

    def subjects(self) -> list[str]:
        return [subject for (subject,) in self._store.execute("SELECT subject FROM attempts")]

    def last_error(self) -> str:
        return self._store.value("SELECT error FROM attempts ORDER BY at DESC") or ""

    def fail(
        self, subjects: Mapping[str, str], route: Route, error: str, *, counts: bool = True
    ) -> None:
        """`subjects` gives a session for each, so that forgetting it erases an error
        that quotes it.
        """
        text = printable(one_line(redact(error), 400))
        for subject, session in subjects.items():
            self._store.put(
                "attempts",
                subject=subject,
                session=session,
                route=str(route),
                failures=self.failures(subject, route) + counts,
                at=time.time(),
                error=text,
            )

    def succeed(self, subjects: Iterable[str]) -> None:
        for subject in subjects:
            self._store.execute("DELETE FROM attempts WHERE subject = ?", subject)
