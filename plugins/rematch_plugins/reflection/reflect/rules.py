"""The steps for the editor that needs no model.

It gets every `remember:`, and what no model will read.
"""

from collections.abc import Iterable

from rematch_core.api import (
    EDITOR,
    SHARED,
    App,
    EntryState,
    Evidence,
    Exchange,
    Input,
    Redirect,
    Run,
    Session,
    exchanges,
    one_line,
    own_words,
)
from rematch_plugins.kit.related import are_mirrored, signature
from rematch_plugins.reflection.everywhere import says_everywhere, without_everywhere
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from rematch_plugins.reflection.reflect.edits import apply_edit, supersede
from rematch_plugins.reflection.reflect.progress import Prompts, pending
from rematch_plugins.reflection.reflect.readers import Readers
from rematch_plugins.reflection.reflect.rivals import settle_rivals

#: The score of a `remember:` rule.
RULE_SCORE = 1.0
REMEMBER_STEP = "edit-rules"
EDIT_STEP = "edit"
_QUOTE_LENGTH = 300
_NO_MODEL = (
    "No model read {}, so only your own repeated words and plain rules were found. "
    "`rematch learn` with a model finds the rest; `rematch status` says what that needs."
)


def store_remembered(app: App, run: Run) -> None:
    """A `remember:` rule waits for no model, and is stored in the user's own words."""
    with_rules = {
        redirect.session
        for redirect in app.redirects.all()
        if redirect.score == RULE_SCORE and not redirect.lesson
    }
    if not with_rules:
        return
    sessions = [one for one in pending(app, run, REMEMBER_STEP) if one.key in with_rules]
    rules = [
        (session, exchange)
        for session in sessions
        for exchange in exchanges(app.traces.read(session.key))
        if exchange.input.rule
    ]
    _edit(app, sorted(rules, key=lambda rule: rule[1].input.at))
    if rules:
        settle_rivals(app)
    for session in sessions:
        app.sessions.mark_done(session, REMEMBER_STEP)


def edit_sessions(app: App, run: Run) -> None:
    readers = Readers(app)
    prompts = Prompts(app)
    sessions = pending(app, run, EDIT_STEP)
    if run.use_model:
        sessions = [session for session in sessions if not readers.will_read(session)]
    # Oldest first, so that a later rule replaces an earlier one.
    sessions.sort(key=lambda session: session.started)
    unread_sessions = 0
    with run.progress("Learning", len(sessions)) as advance:
        for session in sessions:
            if unread := {prompt.record for prompt in prompts.unread(session.key)}:
                said = exchanges(app.traces.read(session.key))
                _edit(app, ((session, one) for one in said if one.input.id in unread))
                unread_sessions += 1
            app.sessions.mark_done(session, EDIT_STEP)
            advance(1)
    if not (run.use_model and any(map(readers.has_runner, app.sessions.recent(limit=20)))):
        run.notes.append(_NO_MODEL.format("your history"))
    elif unread_sessions:
        run.notes.append(_NO_MODEL.format(f"{unread_sessions:,} of the sessions"))


def _edit(app: App, said: Iterable[tuple[Session, Exchange]]) -> None:
    lessons = Lessons(app)
    for session, exchange in said:
        typed = exchange.input
        redirect = app.redirects.get(typed.id)
        redirect = redirect or Redirect(typed.id, session.key, session.branch, typed.at)
        if redirect.lesson:
            continue
        branch = SHARED if says_everywhere(typed.rule) else session.branch
        if edit := app.provide(EDITOR)(app.library, branch, exchange):
            evidence = Evidence(session.key, typed.id, edit.offending, edit.corrected)
            with app.store.transaction():
                origin = app.chosen(EDITOR).name
                state = apply_edit(app, edit, branch, origin, [evidence])
                if branch != session.branch and state.live:
                    _replace_local_rule(app, session.branch, exchange, state)
                redirect.lesson = state.id
                app.redirects.save(redirect)
                tell_entry(app, lessons, state, session.key, typed)
                if edit.action == "supersede":
                    # If the old rule is said again, this one must give way in its turn.
                    lessons.oppose(lessons.of_entry(state.id), lessons.of_entry(edit.target))


def _replace_local_rule(app: App, branch: str, exchange: Exchange, shared: EntryState) -> None:
    """A rule for everywhere takes the place of this repository's twin or opposite."""
    words = signature(without_everywhere(exchange.input.rule))
    edit = app.provide(EDITOR)(app.library, branch, exchange)
    rival = edit.target if edit and edit.action != "amend" else ""
    for state in app.library.entries(branch):
        if state.kind == "skill" and state.live:
            line = app.library.report(state, state.last_good).description
            if state.id == rival or signature(line) == words or are_mirrored(line, words):
                supersede(app, state, shared)


def tell_entry(app: App, lessons: Lessons, state: EntryState, session: str, typed: Input) -> None:
    """Note that a prompt tells the lesson of an entry that was made from it."""
    # A refused description may hold a secret, so the user's redacted words stand in for it.
    quote = one_line(typed.rule or own_words(typed.text), _QUOTE_LENGTH)
    gist = quote if state.current.findings else app.library.report(state).description
    lesson = lessons.by_entry().get(state.id)
    if lesson is None:
        # By its words, so that the same rule in two repositories is one lesson.
        lesson = lesson_id(signature(gist))
        lessons.link(lesson, state.id)
        # An editor still looks at a remembered rule, for its predicates and its opposites.
        lessons.note(lesson, "written", int(not typed.rule))
    kind = Kind.INSTRUCTION if typed.rule else Kind.CORRECTION
    source = Source.REMEMBER if typed.rule else Source.ENTRY
    lessons.add(Telling(lesson, typed.id, session, typed.at, kind, source, quote, gist, True))
