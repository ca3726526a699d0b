"""Read: the classifier turns prompts into tellings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from rematch_core.api import (
    CLASSIFIER,
    App,
    Asker,
    Classifier,
    Exchange,
    Label,
    Question,
    Reading,
    Redirect,
    Route,
    Session,
    one_line,
    own_words,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from rematch_plugins.reflection.reflect.batches import Batch, batches, question
from rematch_plugins.reflection.reflect.calls import Calls, Job
from rematch_plugins.reflection.reflect.progress import READ, Heard, Prompts
from rematch_plugins.reflection.reflect.repeats import Sentences
from rematch_plugins.reflection.reflect.wishes import says_nothing

_QUOTE_LENGTH = 300


class Reader:
    def __init__(self, app: App, calls: Calls) -> None:
        self._app = app
        self._calls = calls
        self._lessons = Lessons(app)
        self._prompts = Prompts(app)
        self._sentences = Sentences(app)

    def read(
        self, route: Route, sessions: Sequence[Session], *, urgent: bool
    ) -> Iterator[set[str]]:
        """Yields after each call, with its tellings stored, the keys of the sessions that it
        took further.
        """
        self._copy_to_twins()
        waiting = batches(self._app, self._calls.readers, route, sessions)
        first = list(islice(waiting, 2))
        # Showing the known lessons to each of many calls costs more than grouping afterwards.
        with_known = len(first) == 1
        jobs = (self._job(route, one, with_known=with_known) for one in chain(first, waiting))
        for (batch, asked, grouped), readings in self._calls.make(route, jobs, urgent=urgent):
            with self._app.store.transaction():
                for reading in readings:
                    self._store(batch, asked, reading, grouped=grouped)
                copied = self._copy_to_twins(batch.sessions)
            yield copied | {session.key for session in batch.sessions.values()}

    def finish(self, session: Session) -> bool:
        """Let the session be counted, if all its prompts have been read."""
        if self._prompts.unread(session.key):
            return False
        with self._app.store.transaction():
            self._app.redirects.save_reading(session, self._prompts.situations(session.key))
            self._app.sessions.mark_done(session, READ)
        return True

    def _copy_to_twins(self, records: Iterable[str] | None = None) -> set[str]:
        """Identical prompts are read once. Returns the sessions that had any."""
        app = self._app
        sessions = set()
        with app.store.transaction():
            for prompt, twins in self._prompts.twins(records):
                twin = self._twin_to_copy(prompt, twins)
                if twin is None:
                    continue
                self._mark_read(prompt.record)
                sessions.add(prompt.session)
                tellings = self._lessons.tellings_of(twin)
                for telling in tellings:
                    copy = replace(telling, record=prompt.record, session=prompt.session)
                    self._lessons.add(replace(copy, at=prompt.at))
                verdict = app.redirects.get(twin)
                label = Label(verdict.kind, verdict.durable) if verdict else Label("none")
                if session := app.sessions.get(prompt.session):
                    self._save_verdict(
                        session, prompt.record, prompt.at, label, told=bool(tellings)
                    )
        return sessions

    def _twin_to_copy(self, prompt: Heard, twins: Sequence[Heard]) -> str | None:
        """A gist can hold more than its prompt's words, so it does not cross to another route."""
        for twin in twins:
            has_a_gist = bool(self._lessons.tellings_of(twin.record))
            if not has_a_gist or self._calls.readers.may_copy(twin.session, prompt.session):
                return twin.record
        return None

    def _job(
        self, route: Route, batch: Batch, *, with_known: bool
    ) -> Job[tuple[Batch, Question, bool], list[Reading]]:
        app = self._app
        asked, grouped = question(app, self._calls.readers, route, batch, with_known=with_known)
        subjects = {session.key: session.key for session in batch.sessions.values()}
        return Job((batch, asked, grouped), subjects, partial(_ask, app.provide(CLASSIFIER), asked))

    def _store(self, batch: Batch, asked: Question, reading: Reading, *, grouped: bool) -> None:
        # Two new lessons of one reading may be opposites, which only grouping finds.
        grouped = grouped and len(_new_gists(reading)) < 2
        for exchange in batch.said:
            typed = exchange.input
            if label := reading.labels.get(typed.id):
                session = batch.sessions[typed.id]
                self._mark_read(typed.id)
                told = [
                    self._tell(asked, session, exchange, one, grouped=grouped)
                    for one in (label, *label.also)
                ]
                self._save_verdict(session, typed.id, typed.at, label, told=any(told))
        if batch.records:
            session = batch.sessions[batch.said[0].input.id]
            self._prompts.note_situations(session.key, reading.situations)

    def _mark_read(self, record: str) -> None:
        self._prompts.mark_read(record)
        self._sentences.remove(record)
        self._lessons.remove(record, Source.WORDS)

    def _tell(
        self, asked: Question, session: Session, exchange: Exchange, label: Label, *, grouped: bool
    ) -> bool:
        """Returns whether the label is a telling."""
        lesson, known_gist = self._lesson_of(asked, label.repeats or label.lesson)
        opposite = self._lesson_of(asked, label.opposes)[0]
        if lesson == opposite:
            # A reversal is about the same subject, but must not count as saying the rule again.
            lesson = known_gist = ""
        gist = label.gist or known_gist or label.quote
        if label.kind not in list(Kind) or not gist:
            return False
        if says_nothing(own_words(exchange.input.text)):
            return False
        if lesson and label.gist and signature(gist) != signature(known_gist):
            self._lessons.note(lesson, "changed", session.branch)
        typed = exchange.input
        telling = Telling(
            lesson or lesson_id(signature(gist)),
            typed.id,
            session.key,
            typed.at,
            Kind(label.kind),
            Source.MODEL,
            one_line(label.quote or own_words(typed.text), _QUOTE_LENGTH),
            gist,
            label.durable,
        )
        self._lessons.add(telling, grouped=grouped)
        if opposite:
            self._lessons.oppose(telling.lesson, opposite)
        return True

    def _lesson_of(self, asked: Question, shown: str) -> tuple[str, str]:
        """The lesson, and the gist, that the classifier was shown under this id."""
        if shown in asked.lessons:
            return shown, asked.lessons[shown]
        state = self._app.journal.state(shown) if shown in asked.entries else None
        if state is None or state.kind != "skill":
            return "", ""
        return self._lessons.of_entry(state.id), asked.entries[shown]

    def _save_verdict(
        self, session: Session, record: str, at: float, label: Label, *, told: bool
    ) -> None:
        redirects = self._app.redirects
        redirect = redirects.get(record) or Redirect(record, session.key, session.branch, at)
        # Traces that hold a redirect are kept longest, and a routine is not worth that.
        lasting = told and label.kind != Kind.ROUTINE
        if lasting or label.kind == Kind.CORRECTION or label.concerns:
            redirect.kind = Kind.CORRECTION if label.kind == "none" else label.kind
            redirect.durable = label.durable
            redirect.about = label.about
            redirect.concerns = label.concerns
            redirects.save(redirect)
        elif not redirect.lesson:
            redirects.remove(redirect)


def _new_gists(reading: Reading) -> set[str]:
    labels = [one for label in reading.labels.values() for one in (label, *label.also)]
    return {label.gist for label in labels if label.gist and not (label.lesson or label.repeats)}


def _ask(classify: Classifier, asked: Question, asker: Asker) -> list[Reading]:
    return list(classify(asker, asked))
