"""The stored lessons.

All their text is in `tellings`, so forgetting a session takes its words along.
"""

import hashlib
from collections.abc import Iterable
from typing import Literal

from rematch_core.api import App, Run, Schema
from rematch_plugins.reflection.lessons.records import Kind, Lesson, Source, Telling

SCHEMA = Schema(
    "lessons",
    [
        [
            """CREATE TABLE tellings (
                lesson TEXT, record TEXT, session TEXT, at REAL, kind TEXT, source TEXT, quote TEXT,
                gist TEXT, durable INTEGER, PRIMARY KEY (lesson, record))""",
            "CREATE INDEX tellings_by_record ON tellings (record)",
            "CREATE INDEX tellings_by_session ON tellings (session)",
            """CREATE TABLE lessons (
                lesson TEXT PRIMARY KEY, grouped INTEGER DEFAULT 0, written INTEGER DEFAULT 0,
                changed TEXT DEFAULT '', personal INTEGER DEFAULT 0,
                dismissed INTEGER DEFAULT 0)""",
            "CREATE TABLE lesson_entries (entry TEXT PRIMARY KEY, lesson TEXT)",
            "CREATE TABLE opposites (lesson TEXT, other TEXT, PRIMARY KEY (lesson, other))",
        ],
        # Lessons replace the index of repeated prompts.
        [f"DROP TABLE IF EXISTS {table}" for table in ("wordings", "repeats", "repeats_stamp")],
        [
            "CREATE TABLE thinned (lesson TEXT PRIMARY KEY)",
            """CREATE TRIGGER tellings_thinned AFTER DELETE ON tellings WHEN old.source != 'words'
                BEGIN INSERT OR IGNORE INTO thinned VALUES (old.lesson); END""",
        ],
    ],
)

Note = Literal["grouped", "written", "changed", "personal", "dismissed"]


def lesson_id(key: str) -> str:
    """The same key gives the same lesson, in whatever order a history is read."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:12]


class Lessons:
    def __init__(self, app: App) -> None:
        app.store.ensure(SCHEMA)
        self._app = app
        self._store = app.store

    def listed(self) -> list[Lesson]:
        """What the user is shown.

        A command that keeps failing is a lesson only once an editor has found it one.
        """
        return [lesson for lesson in self.all() if lesson.is_typed or lesson.entries]

    def all(self) -> list[Lesson]:
        """The most repeated first."""
        return self._ranked("1")

    def maybe_ripe(self) -> list[Lesson]:
        """Most lessons were said once in passing, and a worker's pass need not load those."""
        return self._ranked(
            "lesson IN (SELECT lesson FROM tellings GROUP BY lesson"
            " HAVING count(*) > 1 OR max(durable) OR max(source = ?))",
            Source.REMEMBER,
        )

    def with_entries(self) -> list[Lesson]:
        return self._ranked("lesson IN (SELECT lesson FROM lesson_entries)")

    def ungrouped(self) -> list[Lesson]:
        return self._ranked("lesson NOT IN (SELECT lesson FROM lessons WHERE grouped)")

    def get(self, lesson: str) -> Lesson | None:
        return next(iter(self._load("lesson = ?", lesson)), None)

    def tellings_of(self, record: str) -> list[Telling]:
        rows = self._store.execute("SELECT * FROM tellings WHERE record = ?", record)
        return [_telling(*row) for row in rows]

    def by_entry(self) -> dict[str, str]:
        """The lesson's id for each entry that has one."""
        return dict(self._store.execute("SELECT entry, lesson FROM lesson_entries").fetchall())

    def linked_to(self, entry: str) -> str | None:
        """The id of the entry's lesson, if it has one."""
        query = "SELECT lesson FROM lesson_entries WHERE entry = ?"
        lesson: str | None = self._store.value(query, entry)
        return lesson

    def of_entry(self, entry: str) -> str:
        """The id of the entry's lesson, which is begun if need be."""
        lesson = self.linked_to(entry)
        if lesson is None:
            lesson = lesson_id(entry)
            self.link(lesson, entry)
            self.note(lesson, "written", 1)
        return lesson

    def opposites(self) -> list[tuple[str, str]]:
        return [(lesson, other) for lesson, other in self._store.execute("SELECT * FROM opposites")]

    def add(self, telling: Telling, *, grouped: bool = False) -> None:
        """`grouped` holds only if the lesson is new."""
        self._store.execute(
            "INSERT OR IGNORE INTO lessons (lesson, grouped) VALUES (?, ?)", telling.lesson, grouped
        )
        row = {
            key: value for key, value in vars(telling).items() if key not in ("branch", "thread")
        }
        self._store.put("tellings", **row)

    def keep_errors(self, session: str, tellings: list[Telling]) -> None:
        """Make these the session's failed commands. One that is stored stays in its lesson."""
        query = "SELECT record FROM tellings WHERE session = ? AND source = ?"
        stored = {record for (record,) in self._store.execute(query, session, Source.ERROR)}
        for record in stored - {telling.record for telling in tellings}:
            self._store.execute(
                "DELETE FROM tellings WHERE record = ? AND session = ?", record, session
            )
        for telling in tellings:
            if telling.record not in stored:
                self.add(telling, grouped=True)

    def remove(self, record: str, *sources: Source) -> None:
        for source in sources:
            self._store.execute(
                "DELETE FROM tellings WHERE record = ? AND source = ?", record, source
            )

    def remove_all(self, source: Source) -> None:
        self._store.execute("DELETE FROM tellings WHERE source = ?", source)

    def reword(self, tellings: Iterable[Telling], gist: str) -> None:
        query = "UPDATE tellings SET gist = ? WHERE lesson = ? AND record = ?"
        for telling in tellings:
            self._store.execute(query, gist, telling.lesson, telling.record)

    def note(self, lesson: str, what: Note, value: int | str) -> None:
        self._store.execute("INSERT OR IGNORE INTO lessons (lesson) VALUES (?)", lesson)
        self._store.execute(f"UPDATE lessons SET {what} = ? WHERE lesson = ?", value, lesson)

    def link(self, lesson: str, entry: str) -> None:
        self._store.put("lesson_entries", entry=entry, lesson=lesson)

    def oppose(self, lesson: str, other: str) -> None:
        if lesson != other:
            self._store.put("opposites", lesson=min(lesson, other), other=max(lesson, other))

    def merge(self, lesson: str, into: str) -> None:
        if lesson == into:
            return
        execute = self._store.execute
        for table in ("tellings", "lesson_entries"):
            execute(f"UPDATE OR IGNORE {table} SET lesson = ? WHERE lesson = ?", into, lesson)
        for pair in self.opposites():
            if lesson in pair:
                self.oppose(into, pair[0] if pair[1] == lesson else pair[1])
        execute("DELETE FROM opposites WHERE ? IN (lesson, other)", lesson)
        execute("DELETE FROM tellings WHERE lesson = ?", lesson)
        execute("DELETE FROM lessons WHERE lesson = ?", lesson)

    def drop_shared_gists(self) -> None:
        """A gist may hold a detail of a telling that is gone, so the rest fall back on quotes."""
        thinned = "SELECT lesson FROM thinned"
        with self._store.transaction():
            self._store.execute(
                f"UPDATE tellings SET gist = quote WHERE source = ? AND lesson IN ({thinned})",
                Source.MODEL,
            )
            self._store.execute("DELETE FROM thinned")

    def tidy(self) -> None:
        """Drop what is left of lessons whose sessions are gone."""
        held = "SELECT lesson FROM tellings UNION SELECT lesson FROM lesson_entries"
        self._store.execute(f"DELETE FROM lessons WHERE lesson NOT IN ({held})")
        self._store.execute(
            f"DELETE FROM opposites WHERE lesson NOT IN ({held}) OR other NOT IN ({held})"
        )

    def _ranked(self, where: str, *values: str) -> list[Lesson]:
        found = self._load(where, *values)
        return sorted(found, key=lambda one: (-one.sessions, -len(one.tellings), one.id))

    def _load(self, where: str, *values: str) -> list[Lesson]:
        execute = self._store.execute
        rows = execute(f"SELECT * FROM tellings WHERE {where} ORDER BY at, record", *values)
        rows_found = rows.fetchall()
        places = self._app.sessions.places({row["session"] for row in rows_found})
        found = {
            row["lesson"]: Lesson(row["lesson"], [], [], *row[1:])
            for row in execute(f"SELECT * FROM lessons WHERE {where}", *values)
        }
        for row in rows_found:
            if place := places.get(row["session"]):
                # Its row may have been lost in a repair, or merged by the worker a moment ago.
                one = found.setdefault(row["lesson"], Lesson(row["lesson"]))
                one.tellings.append(_telling(*row, *place))
        for one in found.values():
            if one.changed:
                one.changed = self._app.projects.names.current(one.changed)
        for entry, lesson in execute(f"SELECT * FROM lesson_entries WHERE {where}", *values):
            state = self._app.journal.state(entry)
            if state and lesson in found:
                found[lesson].entries.append(state)
        return [lesson for lesson in found.values() if lesson.tellings]


def _telling(
    lesson: str,
    record: str,
    session: str,
    at: float,
    kind: str,
    source: str,
    quote: str,
    gist: str,
    durable: int,
    *place: str,
) -> Telling:
    return Telling(
        lesson, record, session, at, Kind(kind), Source(source), quote, gist, bool(durable), *place
    )


def forget_gists(app: App, run: Run) -> None:
    """The step that follows `rematch forget`."""
    Lessons(app).drop_shared_gists()
