"""The first step, which needs no model: note each typed prompt, flag the likely
corrections, and find fixes.
"""

from collections.abc import Iterator, Sequence
from functools import partial

from rematch_core.api import FLAGGER, App, Provider, Redirect, Run, Session, exchanges
from rematch_plugins.history.batches import in_batches
from rematch_plugins.kit.pool import Mapper, mapper
from rematch_plugins.reflection.lessons.records import Source
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.notes import PromptNotes, SessionNotes, take_notes
from rematch_plugins.reflection.reflect.progress import HEAR, Prompts, pending
from rematch_plugins.reflection.reflect.repeats import Sentences
from rematch_plugins.reflection.reflect.rules import WITHOUT_RULES, tell_entry

#: The bytes of traces that a process is given at a time.
_BATCH_BYTES = 4_000_000
#: A batch with a trace of this size is begun first, or the others would wait for it at the end.
_LONG_BYTES = 50_000_000


def hear_sessions(app: App, run: Run) -> None:
    sessions = pending(app, run, HEAR)
    if not sessions:
        return
    listener = Listener(app)
    without_rules = run.options.setdefault(WITHOUT_RULES, {})
    batches = in_batches(sessions, lambda session: session.size, _BATCH_BYTES)
    with (
        run.progress("Finding your prompts", len(sessions)) as advance,
        mapper(len(batches), sum(session.size for session in sessions)) as spread,
    ):
        for batch, found in zip(batches, _notes(app, batches, spread), strict=True):
            with app.store.transaction():
                for session, notes in zip(batch, found, strict=True):
                    run.tally["flagged"] += listener.store(session, notes)
                    if not notes.may_hold_a_rule:
                        without_rules[session.key] = session.size
            advance(len(batch))
    Lessons(app).tidy()


def _notes(
    app: App, batches: Sequence[Sequence[Session]], spread: Mapper
) -> Iterator[list[SessionNotes]]:
    """In the batches' order, which decides whose a fork's prompts are."""
    known = Prompts(app).records_of
    long_jobs = []
    short_jobs = []
    are_long = [any(session.size > _LONG_BYTES for session in batch) for batch in batches]
    for batch, is_long in zip(batches, are_long, strict=True):
        job = [(session, known(session.key)) for session in batch]
        if is_long:
            long_jobs.append(job)
        else:
            short_jobs.append(job)
    work = partial(take_notes, app.traces, _flagger(app))
    long_notes = spread(work, long_jobs)
    short_notes = spread(work, short_jobs)
    return (next(long_notes if is_long else short_notes) for is_long in are_long)


def _flagger(app: App) -> Provider | None:
    """Without a flagger, prompts are still read, and `remember:` is still a rule."""
    with app.warning_on_failure("Prompts were not flagged"):
        app.provide(FLAGGER)
        return app.chosen(FLAGGER)
    return None


class Listener:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lessons = Lessons(app)
        self._prompts = Prompts(app)
        self._sentences = Sentences(app)

    def store(self, session: Session, notes: SessionNotes) -> int:
        """Returns how many prompts were newly flagged."""
        # A transcript that is read again can show that nobody typed a prompt after all.
        self._drop_all_but(session, notes.records)
        flagged = sum(self._store_prompt(session, prompt) for prompt in notes.new)
        self._lessons.keep_errors(session.key, notes.fixes)
        self._app.sessions.mark_done(session, HEAR)
        return flagged

    def _drop_all_but(self, session: Session, records: set[str]) -> None:
        for record in self._prompts.records_of(session.key) - records:
            self._prompts.remove(record)
            self._sentences.remove(record)
            self._lessons.remove(record, Source.MODEL, Source.WORDS)
        for redirect in self._app.redirects.of_session(session.key):
            if redirect.record not in records and not redirect.lesson:
                self._app.redirects.remove(redirect)

    def _store_prompt(self, session: Session, notes: PromptNotes) -> bool:
        prompt = notes.prompt
        # A fork's copy has the same id, and was said once.
        if not self._prompts.add(prompt):
            return False
        for sentence in notes.sentences:
            self._sentences.add(sentence)
        if redirect := self._app.redirects.get(prompt.record):
            self._tell_again(session, redirect)
            return False
        if prompt.flagged:
            self._app.redirects.save(
                Redirect(prompt.record, session.key, session.branch, prompt.at, notes.score)
            )
        return prompt.flagged

    def _tell_again(self, session: Session, redirect: Redirect) -> None:
        """An entry was made of this prompt before there were lessons, or before a repair."""
        if state := self._app.journal.state(redirect.lesson):
            for exchange in exchanges(self._app.traces.read(session.key)):
                if exchange.input.id == redirect.record:
                    tell_entry(self._app, self._lessons, state, session.key, exchange.input)
