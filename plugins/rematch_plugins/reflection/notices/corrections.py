"""The step that says what came of a running session's corrections, after the models' turn."""

import time

from rematch_core.api import DAY, App, Redirect, Run, Session
from rematch_plugins.reflection.lessons.records import Kind, Source
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.notices.entries import entry_notice, replacement_notice
from rematch_plugins.reflection.notices.store import Notice, Notices, Outcome
from rematch_plugins.reflection.reflect.progress import Prompts
from rematch_plugins.reflection.reflect.readers import Readers

_WAITING = frozenset({Outcome.WAITS_FOR_MODEL, Outcome.WAITS_FOR_REPEAT})
_BY_HAND = "`remember: RULE` saves a rule at once."


def answer_corrections(app: App, run: Run) -> None:
    since = time.time() - DAY
    notices = Notices(app)
    for session in run.live:
        if session.last < since:
            continue
        for redirect in app.redirects.of_session(session.key):
            if redirect.at > since:
                said = notices.outcomes(redirect.record)
                if notice := _notice(app, session, redirect, said):
                    notices.add(session, redirect.record, notice)


def _notice(app: App, session: Session, redirect: Redirect, said: set[Outcome]) -> Notice | None:
    state = app.journal.state(redirect.lesson)
    if said - _WAITING:
        # A model may find the rule that it contradicts long after a rule was saved.
        if state and state.live and Outcome.REPLACED not in said:
            return replacement_notice(app, state, redirect.at)
        return None
    prompt = Prompts(app).get(redirect.record)
    if prompt is None:
        return None
    lessons = Lessons(app)
    tellings = lessons.tellings_of(redirect.record)
    understood = [telling.lesson for telling in tellings if telling.source is Source.MODEL]
    told = list(filter(None, map(lessons.get, understood)))
    if any(lesson.branch_to_write for lesson in told):
        return _waits_for_model(session, "it waits for a model")
    if state:
        return entry_notice(app, state, redirect.at, verbatim=False)
    if not prompt.read:
        if Readers(app).has_runner(session):
            return _waits_for_model(session, "it waits for a model")
        return _waits_for_model(session, "no model reads this session")
    # An opening prompt's constraints and a failed build are noted too, but nobody waits to hear so.
    if redirect.kind != Kind.CORRECTION and not (
        prompt.flagged and redirect.kind == Kind.INSTRUCTION
    ):
        return None
    if any(not lesson.is_ripe for lesson in told):
        text = "not saved yet: it becomes a rule if you say it in another session."
        return Notice(Outcome.WAITS_FOR_REPEAT, f"{text} {_BY_HAND}")
    return Notice(Outcome.NOT_DONE, f"not saved: it read as meant for this task only. {_BY_HAND}")


def _waits_for_model(session: Session, why: str) -> Notice:
    """Once for a session, since a flagged prompt need not be a correction at all."""
    text = f"if that was a correction, it is not saved: {why} (see `rematch status`). {_BY_HAND}"
    return Notice(Outcome.WAITS_FOR_MODEL, text, key=f"no-model-{session.key}")
