"""Lessons with no model: nearly the same words, typed in different sessions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rematch_core.api import (
    FLAG_THRESHOLD,
    App,
    Flagger,
    Input,
    Run,
    Schema,
    sentences,
)
from rematch_plugins.kit.related import are_mirrored, related, signature
from rematch_plugins.kit.stems import stems, word_count
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id

_SCHEMA = Schema(
    "sentences",
    [
        [
            """CREATE TABLE sentences (
                record TEXT, session TEXT, at REAL, key TEXT, text TEXT, corrects INTEGER,
                task TEXT, PRIMARY KEY (record, key))""",
            "CREATE INDEX sentences_by_key ON sentences (key, session)",
            "CREATE INDEX sentences_by_session ON sentences (session)",
            "CREATE TABLE sentences_compared (id INTEGER PRIMARY KEY, stamp TEXT)",
        ]
    ],
)
_LONGEST = 240
_MOST_SENTENCES = 12
#: A task that is given again within this time was only started again.
_RESTART_SECONDS = 3600
#: Words that do not correct may be a task that took a few tries, so they must recur more often.
_PLAIN_SESSIONS = 3
#: The share of all their stems that two sentences have in common.
_NEAR = 0.6
_ROUTINE = frozenset(stems("commit push pr merge release deploy publish ship"))


class Sentence(NamedTuple):
    record: str
    session: str
    at: float
    key: str
    text: str
    corrects: bool
    #: For an opening prompt, the digest of all its words.
    task: str


class Sentences:
    """The sentences of prompts that no classifier has read."""

    def __init__(self, app: App) -> None:
        app.store.ensure(_SCHEMA)
        self._store = app.store

    def add(
        self, session: str, typed: Input, words: str, task: str, flagger: Flagger | None
    ) -> None:
        for text in sentences(words)[:_MOST_SENTENCES]:
            found = set(stems(text)) if len(text) <= _LONGEST else set()
            if word_count(found) >= 2 or found & _ROUTINE:
                score = flagger(text, "", interrupted=False, rejected=False) if flagger else 0
                text = text.encode(errors="replace").decode()
                key = " ".join(sorted(found))
                row = Sentence(
                    typed.id, session, typed.at, key, text, score >= FLAG_THRESHOLD, task
                )
                self._store.put("sentences", **row._asdict())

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
        """Those that correct, and those whose words recur exactly."""
        query = """SELECT * FROM sentences WHERE corrects OR key IN (
            SELECT key FROM sentences GROUP BY key HAVING count(DISTINCT session) > 1)
            ORDER BY at, record"""
        return [Sentence(*row) for row in self._store.execute(query)]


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
        earlier = given.get(sentence.task) if sentence.task else None
        if earlier is None or sentence.at - earlier > _RESTART_SECONDS:
            sessions.add(sentence.session)
        given[sentence.task] = sentence.at
    return len(sessions) >= (2 if _kind(group) is Kind.CORRECTION else _PLAIN_SESSIONS)


def _kind(group: list[Sentence]) -> Kind:
    if 2 * sum(sentence.corrects for sentence in group) >= len(group):
        return Kind.CORRECTION
    return Kind.ROUTINE if _ROUTINE.intersection(group[0].key.split()) else Kind.INSTRUCTION


def _tell(lessons: Lessons, group: list[Sentence]) -> None:
    """Where the embedded editor made an entry of these words, the rest of them join its lesson."""
    held = {
        sentence.record: told.lesson
        for sentence in group
        for told in lessons.tellings_of(sentence.record)
        if told.source is Source.ENTRY and signature(sentence.text) in signature(told.quote)
    }
    lesson = next(iter(held.values()), lesson_id(f"words {group[0].key}"))
    kind = _kind(group)
    for record, session, at, _, text, _, _ in group:
        if record not in held:
            told = Telling(lesson, record, session, at, kind, Source.WORDS, text, text)
            lessons.add(told, grouped=True)
