"""The first step, which needs no model: note each typed prompt, flag the likely
corrections, and find fixes.
"""

import hashlib

from rematch_core.api import (
    FLAG_THRESHOLD,
    FLAGGER,
    App,
    Exchange,
    Flagger,
    Redirect,
    Run,
    Session,
    exchanges,
    own_words,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.lessons.records import Source
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.fixes import fix_tellings
from rematch_plugins.reflection.reflect.progress import HEAR, Heard, Prompts, pending
from rematch_plugins.reflection.reflect.repeats import Sentences
from rematch_plugins.reflection.reflect.rules import RULE_SCORE, tell_entry

_SHORT_PROMPT = 60


def hear_sessions(app: App, run: Run) -> None:
    sessions = pending(app, run, HEAR)
    if not sessions:
        return
    flagger: Flagger | None = None
    # Without a flagger, prompts are still read, and `remember:` is still a rule.
    with app.warning_on_failure("Prompts were not flagged"):
        flagger = app.provide(FLAGGER)
    listener = Listener(app, flagger)
    with run.progress("Finding your prompts", len(sessions)) as advance:
        for session in sessions:
            run.tally["flagged"] += listener.hear(session)
            advance(1)
    Lessons(app).tidy()


class Listener:
    def __init__(self, app: App, flagger: Flagger | None) -> None:
        self._app = app
        self._flagger = flagger
        self._lessons = Lessons(app)
        self._prompts = Prompts(app)
        self._sentences = Sentences(app)

    def hear(self, session: Session) -> int:
        """Returns how many prompts were newly flagged."""
        app = self._app
        records = list(app.traces.read(session.key))
        said = {exchange.input.id: exchange for exchange in exchanges(records)}
        with app.store.transaction():
            # A transcript that is read again can show that nobody typed a prompt after all.
            self._drop_all_but(session, set(said))
            flagged = sum(self._note(session, exchange) for exchange in said.values())
            fixes = fix_tellings(session.key, records) if session.tool_errors else ()
            self._lessons.keep_errors(session.key, list(fixes))
            app.sessions.mark_done(session, HEAR)
        return flagged

    def _drop_all_but(self, session: Session, records: set[str]) -> None:
        for prompt in self._prompts.of_session(session.key):
            if prompt.record not in records:
                self._prompts.remove(prompt.record)
                self._sentences.remove(prompt.record)
                self._lessons.remove(prompt.record, Source.MODEL, Source.WORDS)
        for redirect in self._app.redirects.of_session(session.key):
            if redirect.record not in records and not redirect.lesson:
                self._app.redirects.remove(redirect)

    def _note(self, session: Session, exchange: Exchange) -> bool:
        typed = exchange.input
        # A fork's copy has the same id, and was said once.
        if self._prompts.get(typed.id):
            return False
        words = own_words(typed.text)
        score = self._score(exchange)
        flagged = score >= FLAG_THRESHOLD
        digest = _digest(exchange, words, flagged=flagged)
        needs_no_reader = bool(typed.rule or typed.forgets) or not typed.text.strip()
        self._prompts.save(Heard(typed.id, session.key, typed.at, digest, flagged, needs_no_reader))
        if not needs_no_reader:
            self._sentences.add(session.key, exchange, words, self._flagger)
        redirect = self._app.redirects.get(typed.id)
        if redirect and redirect.lesson and (state := self._app.journal.state(redirect.lesson)):
            tell_entry(self._app, self._lessons, state, session.key, typed)
        if flagged and not redirect:
            self._app.redirects.save(
                Redirect(typed.id, session.key, session.branch, typed.at, score)
            )
        return flagged and not redirect

    def _score(self, exchange: Exchange) -> float:
        if exchange.input.rule:
            return RULE_SCORE
        if self._flagger is None or exchange.opening or exchange.input.forgets:
            return 0.0
        return self._flagger(
            exchange.input.text,
            exchange.prev,
            interrupted=exchange.interrupted,
            rejected=exchange.input.how == "rejection",
        )


def _digest(exchange: Exchange, words: str, *, flagged: bool) -> str:
    key = signature(words) or exchange.input.text
    # "No, not that" means something else each time, so it is read each time.
    if flagged and len(words) < _SHORT_PROMPT and len(set(stems(words))) < 2:
        key = exchange.input.id
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
