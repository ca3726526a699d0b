"""Lessons with no model: nearly the same words, typed in different sessions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rematch_core.api import (
    App,
    Run,
    Schema,
)
from rematch_plugins.kit.related import are_mirrored, related, signature
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from rematch_plugins.reflection.reflect.wishes import Wish

_SCHEMA = Schema(
    "sentences",
    [
        [
            """CREATE TABLE sentences (
                record TEXT, session TEXT, at REAL, key TEXT, text TEXT, wish TEXT, prompt TEXT,
                opening INTEGER, PRIMARY KEY (record, key))""",
            "CREATE INDEX sentences_by_key ON sentences (key, session)",
            "CREATE INDEX sentences_by_session ON sentences (session)",
            "CREATE TABLE sentences_compared (id INTEGER PRIMARY KEY, stamp TEXT)",
        ]
    ],
)
#: A task that is given again within this time was only started again.
_RESTART_SECONDS = 3600
#: Words that do not correct may be a task that took a few tries, so they must recur more often.
_PLAIN_SESSIONS = 3
#: The share of all their stems that two sentences have in common.
_NEAR = 0.6
_KINDS = {Wish.CORRECTION: Kind.CORRECTION, Wish.ROUTINE: Kind.ROUTINE}


class Sentence(NamedTuple):
    record: str
    session: str
    at: float
    key: str
    text: str
    wish: str
    #: A digest of its whole prompt, and whether that began its session.
    prompt: str
    opening: bool


class Sentences:
    """The sentences of prompts that no classifier has read."""

    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._store = app.store

    def add(self, sentence: Sentence) -> None:
        query = "INSERT OR REPLACE INTO sentences VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        self._store.execute(query, *sentence)

    def remove(self, record: str) -> None:
        self._store.execute("DELETE FROM sentences WHERE record = ?", record)

    def have_changed(self) -> bool:
        """Since this was last asked."""
        stamp = self._store.value("SELECT count(*) || ' ' || total(at) FROM sentences")
        if stamp == self._store.value("SELECT stamp FROM sentences_compared"):
            return False
        self._store.put("sentences_compared", id=1, stamp=stamp)
        return True

    def candidates(self) -> list[Sentence]:
        """Asides are many, so of those only the ones whose words recur exactly."""
        query = """SELECT * FROM sentences WHERE wish != ? OR key IN (
            SELECT key FROM sentences GROUP BY key HAVING count(DISTINCT session) > 1)
            ORDER BY at, record"""
        return [Sentence(*row) for row in self._store.execute(query, Wish.ASIDE)]


def find_repeats(app: App, run: Run) -> None:
    store = Sentences(app)
    lessons = Lessons(app)
    with app.store.transaction():
        if not store.have_changed():
            return
        lessons.remove_all(Source.WORDS)
        for group in _groups(app, store.candidates()):
            if _is_a_repeat(group):
                _tell(lessons, group)


def _groups(app: App, found: list[Sentence]) -> Iterator[list[Sentence]]:
    by_words = defaultdict(list)
    for sentence in found:
        by_words[signature(sentence.text)].append(sentence)
    groups = sorted(by_words.values(), key=len, reverse=True)
    leads = [group[0].text for group in groups]
    # A group joins only one whose own lead is like it, so that a chain of small differences does
    # not become one group.
    for position, neighbours in enumerate(related(app, leads, leads, close=True)):
        for other in neighbours:
            if other < position and groups[other] and _agree(leads[other], leads[position]):
                groups[other] += groups[position]
                groups[position] = []
                break
    return (group for group in groups if group)


def _agree(first: str, second: str) -> bool:
    ours = set(stems(first))
    theirs = set(stems(second))
    nearly_the_same = len(ours & theirs) >= _NEAR * len(ours | theirs)
    return nearly_the_same and not are_mirrored(first, second)


def _is_a_repeat(group: list[Sentence]) -> bool:
    sessions: set[str] = set()
    given: dict[str, float] = {}
    for sentence in sorted(group, key=lambda one: one.at):
        earlier = given.get(sentence.prompt) if sentence.opening else None
        if earlier is None or sentence.at - earlier > _RESTART_SECONDS:
            sessions.add(sentence.session)
        given[sentence.prompt] = sentence.at
    wish = _wish(group)
    if wish is Wish.ASIDE and len(given) < _PLAIN_SESSIONS:
        return False
    return len(sessions) >= (2 if wish is Wish.CORRECTION else _PLAIN_SESSIONS)


def _wish(group: list[Sentence]) -> Wish:
    counts = Counter(sentence.wish for sentence in group)
    return max(Wish, key=counts.__getitem__)


def _tell(lessons: Lessons, group: list[Sentence]) -> None:
    """Where an entry was made of these words, the rest of them join its lesson."""
    held = {
        sentence.record: told.lesson
        for sentence in group
        for told in lessons.tellings_of(sentence.record)
        if told.source in (Source.ENTRY, Source.REMEMBER)
        and signature(sentence.text) in signature(told.quote)
    }
    lesson = next(iter(held.values()), lesson_id(f"words {group[0].key}"))
    kind = _KINDS.get(_wish(group), Kind.INSTRUCTION)
    for one in group:
        if one.record not in held:
            where = (one.record, one.session, one.at)
            told = Telling(lesson, *where, kind, Source.WORDS, one.text, one.text)
            lessons.add(told, grouped=True)
