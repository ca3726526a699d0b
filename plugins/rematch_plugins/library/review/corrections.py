"""Lessons that no entry holds, which the user can adopt as they stand or in other words."""

from dataclasses import replace

from rematch_core.api import (
    EDITOR,
    FLAGGED,
    App,
    Edit,
    EntryState,
    Evidence,
    Exchange,
    Input,
    Origin,
    Redirect,
    RematchError,
    Schema,
    exchanges,
    find_secrets,
    one_line,
    own_words,
)
from rematch_plugins.reflection.lessons.records import Kind, Lesson, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from rematch_plugins.reflection.reflect.edits import apply_edit
from rematch_plugins.reflection.reflect.evidence import evidence_of, mark_redirects

#: A longer prompt is mostly a task or a paste.
LONGEST_RULE = 400
#: Flagged prompts that the user has dismissed. A lesson keeps its own note of that.
_DISMISSED = Schema("review", [["CREATE TABLE dismissed (record TEXT PRIMARY KEY, session TEXT)"]])


def unlearned(app: App, limit: int) -> tuple[list[Lesson], int]:
    """Repeated lessons, then prompts that only the flagger has seen. Also how many more wait."""
    app.store.ensure(_DISMISSED)
    dismissed = {record for (record,) in app.store.execute("SELECT record FROM dismissed")}
    lessons = Lessons(app).listed()
    repeated = [
        lesson
        for lesson in lessons
        if lesson.waits_for_review and lesson.tellings[-1].record not in dismissed
    ]
    seen = dismissed | {told.record for lesson in lessons for told in lesson.tellings}
    flagged = [
        redirect
        for redirect in app.redirects.all()
        if redirect.kind == FLAGGED and not redirect.lesson and redirect.record not in seen
    ]
    flagged.sort(key=lambda redirect: -redirect.score)
    room = max(limit - len(repeated), 0)
    singles = [_said_once(app, redirect) for redirect in flagged[: 2 * room]]
    singles.sort(key=lambda lesson: len(lesson.gist) >= LONGEST_RULE)
    shown = [*repeated, *singles][:limit]
    return shown, len(repeated) + len(flagged) - len(shown)


def _said_once(app: App, redirect: Redirect) -> Lesson:
    """It is stored as a lesson only if the user adopts it."""
    typed = Input(text=app.traces.quote(redirect.session, redirect.record))
    words = one_line(typed.rule or own_words(typed.text), 2 * LONGEST_RULE)
    name = lesson_id(redirect.record)
    where = (redirect.record, redirect.session, redirect.at)
    told = Telling(
        name, *where, Kind.CORRECTION, Source.WORDS, words, words, False, redirect.branch
    )
    return Lesson(name, [told])


def exchange_of(app: App, told: Telling) -> Exchange:
    for exchange in exchanges(app.traces.read(told.session)):
        if exchange.input.id == told.record:
            return exchange
    raise RematchError(f"The trace of {told.session} no longer holds this prompt.")


def draft(app: App, exchange: Exchange, branch: str, words: str) -> Edit | None:
    """What adopting `words` would do.

    None if they are too long to be a rule, or a later one says the opposite.
    """
    if len(words) >= LONGEST_RULE or not any(map(str.isalnum, words)):
        return None
    rule = replace(exchange.input, text=f"remember: {' '.join(words.split())}")
    return app.provide(EDITOR)(app.library, branch, replace(exchange, input=rule, opening=False))


def adopt(app: App, lesson: Lesson, words: str, *, reworded: bool) -> list[EntryState]:
    """One entry for each repository in which it was said."""
    if secrets := find_secrets(words):
        raise RematchError(
            f"That holds what looks like a credential ({secrets[0][0]}), so nothing was stored."
        )
    states = []
    for branch in lesson.branches:
        tellings = [told for told in reversed(lesson.tellings) if told.branch == branch]
        if edit := draft(app, exchange_of(app, tellings[0]), branch, words):
            latest = tellings[0]
            evidence = [Evidence(latest.session, latest.record, edit.offending, edit.corrected)]
            evidence += evidence_of(tellings[1:])
            if reworded:
                evidence.append(app.sessions.record_request(words, branch))
            with app.store.transaction():
                states.append(apply_edit(app, edit, branch, Origin.REVIEW, evidence))
                _link(app, tellings, states[-1])
    if not states:
        raise RematchError(
            f"No entry was made: a rule needs a word, under {LONGEST_RULE} characters, "
            "and no later or pinned entry against it."
        )
    return states


def dismiss(app: App, lesson: Lesson) -> None:
    if lesson.sessions > 1:
        Lessons(app).note(lesson.id, "dismissed", lesson.sessions)
    else:
        told = lesson.tellings[-1]
        app.store.put("dismissed", record=told.record, session=told.session)


def _link(app: App, tellings: list[Telling], state: EntryState) -> None:
    """It now stands in words that the user chose, as a remembered rule does."""
    lessons = Lessons(app)
    name = tellings[0].lesson
    for told in tellings:
        lessons.add(replace(told, source=Source.REMEMBER))
    lessons.note(name, "dismissed", 0)
    lessons.note(name, "written", 0)
    lessons.note(name, "changed", "")
    into = lessons.by_entry().get(state.id, name)
    lessons.link(into, state.id)
    lessons.merge(name, into)
    if lesson := lessons.get(into):
        mark_redirects(app, lesson)
