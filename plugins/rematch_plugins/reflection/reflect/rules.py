"""The steps for the editor that needs no model.

It gets every `remember:`, and what no model will read.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rematch_core.api import (
    EDITOR,
    SHARED,
    App,
    Edit,
    EntryState,
    Evidence,
    Exchange,
    Input,
    Redirect,
    Run,
    Session,
    charged_calls,
    exchanges,
    one_line,
    own_words,
)
from rematch_plugins.kit.related import are_opposite, signature
from rematch_plugins.reflection.embedded import editor as embedded
from rematch_plugins.reflection.everywhere import says_everywhere, without_everywhere
from rematch_plugins.reflection.lessons.records import Kind, Source, Telling
from rematch_plugins.reflection.lessons.store import Lessons, lesson_id
from rematch_plugins.reflection.reflect.edits import apply_edit, supersede
from rematch_plugins.reflection.reflect.notes import RULE_SCORE
from rematch_plugins.reflection.reflect.progress import Prompts, pending, pending_and_heard
from rematch_plugins.reflection.reflect.readers import Readers
from rematch_plugins.reflection.reflect.rivals import settle_rivals

#: The key in `Run.options` of the sessions, each with its size, that were just heard and have
#: nothing for the embedded editor.
WITHOUT_RULES = "without_rules"
REMEMBER_STEP = "edit-rules"
EDIT_STEP = "edit"
_QUOTE_LENGTH = 300
#: A kill loses the work on this many sessions at most.
_SESSIONS_IN_A_STEP = 500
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
    sessions = pending_and_heard(app, run, EDIT_STEP)
    if run.use_model:
        sessions = [session for session in sessions if not readers.will_read(session)]
    # Oldest first, so that a later rule replaces an earlier one.
    sessions.sort(key=lambda session: session.started)
    unread = Prompts(app).unread_sessions()
    unread_sessions = sum(session.key in unread for session in sessions)
    with run.progress("Learning", len(sessions)) as advance:
        for start in range(0, len(sessions), _SESSIONS_IN_A_STEP):
            some = sessions[start : start + _SESSIONS_IN_A_STEP]
            waiting = [session for session in some if session.key in unread]
            _edit(app, _unread_prompts(app, waiting, run.options.get(WITHOUT_RULES, {})))
            with app.store.transaction():
                for session in some:
                    app.sessions.mark_done(session, EDIT_STEP)
            advance(len(some))
    has_model = run.use_model and any(map(readers.has_runner, app.sessions.recent(limit=20)))
    if not (has_model or any(call.outcome == "ok" for call in charged_calls(app.store))):
        run.notes.append(_NO_MODEL.format("your history"))
    elif unread_sessions:
        run.notes.append(_NO_MODEL.format(f"{unread_sessions:,} of the sessions"))


def _unread_prompts(
    app: App, sessions: Sequence[Session], without_rules: Mapping[str, int]
) -> Iterator[tuple[Session, Exchange]]:
    prompts = Prompts(app)
    for session in sessions:
        if without_rules.get(session.key) == session.size and app.provide(EDITOR) is embedded.edit:
            continue
        unread = {prompt.record for prompt in prompts.unread(session.key)}
        for exchange in exchanges(app.traces.read(session.key)):
            if exchange.input.id in unread:
                yield session, exchange


def _edit(app: App, said: Iterable[tuple[Session, Exchange]]) -> None:
    edits = _Edits(app)
    for session, exchange in said:
        edits.make(session, exchange)
    edits.file_repeats()


class _Edits:
    """Repeats are filed together, since each filing writes all of an entry's evidence anew."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._lessons = Lessons(app)
        #: By the entry's id, and then by the prompt's.
        self._repeats: dict[str, dict[str, tuple[Session, Input, Edit]]] = defaultdict(dict)

    def make(self, session: Session, exchange: Exchange) -> None:
        app = self._app
        typed = exchange.input
        redirect = app.redirects.get(typed.id)
        if redirect and redirect.lesson:
            return
        branch = SHARED if says_everywhere(typed.rule) else session.branch
        editor = app.provide(EDITOR)
        edit = editor(app.library, branch, exchange)
        if edit is None:
            return
        if edit.action == "repeat":
            self._repeats[edit.target].setdefault(typed.id, (session, typed, edit))
            if branch != session.branch:
                _replace_local_rule(app, session.branch, exchange, app.library.get(edit.target))
        elif self._repeats:
            # The editor weighs a new rule against the last time that the old one was told.
            self.file_repeats()
            self.make(session, exchange)
        else:
            self._apply(session, exchange, edit, branch)

    def file_repeats(self) -> None:
        while self._repeats:
            entry = next(iter(self._repeats))
            repeats = self._repeats.pop(entry).values()
            with self._app.store.transaction():
                state = self._app.gate.add_evidence(entry, [_evidence(*one) for one in repeats])
                for session, typed, _ in repeats:
                    self._tell(session, typed, state)

    def _apply(self, session: Session, exchange: Exchange, edit: Edit, branch: str) -> None:
        app = self._app
        lessons = self._lessons
        evidence = _evidence(session, exchange.input, edit)
        with app.store.transaction():
            state = apply_edit(app, edit, branch, app.chosen(EDITOR).name, [evidence])
            if branch != session.branch:
                _replace_local_rule(app, session.branch, exchange, state)
            self._tell(session, exchange.input, state)
            if edit.action == "supersede":
                # If the old rule is said again, this one must give way in its turn.
                lessons.oppose(lessons.of_entry(state.id), lessons.of_entry(edit.target))

    def _tell(self, session: Session, typed: Input, state: EntryState) -> None:
        redirects = self._app.redirects
        redirect = redirects.get(typed.id)
        redirect = redirect or Redirect(typed.id, session.key, session.branch, typed.at)
        redirect.lesson = state.id
        redirects.save(redirect)
        tell_entry(self._app, self._lessons, state, session.key, typed)


def _evidence(session: Session, typed: Input, edit: Edit) -> Evidence:
    return Evidence(session.key, typed.id, edit.offending, edit.corrected)


def _replace_local_rule(app: App, branch: str, exchange: Exchange, shared: EntryState) -> None:
    """A rule for everywhere takes the place of this repository's twin or opposite."""
    if not shared.live:
        return
    words = signature(without_everywhere(exchange.input.rule))
    edit = app.provide(EDITOR)(app.library, branch, exchange)
    rival = edit.target if edit and edit.action != "amend" else ""
    for state in app.library.entries(branch):
        if state.kind == "skill" and state.live:
            line = app.library.report(state, state.last_good).description
            if state.id == rival or signature(line) == words or are_opposite(line, words):
                supersede(app, state, shared)


def tell_entry(app: App, lessons: Lessons, state: EntryState, session: str, typed: Input) -> None:
    """Note that a prompt tells the lesson of an entry that was made from it."""
    # A refused description may hold a secret, so the user's redacted words stand in for it.
    quote = one_line(typed.rule or own_words(typed.text), _QUOTE_LENGTH)
    gist = quote if state.current.findings else app.library.report(state).description
    lesson = lessons.linked_to(state.id)
    if lesson is None:
        # By its words, so that the same rule in two repositories is one lesson.
        lesson = lesson_id(signature(gist))
        lessons.link(lesson, state.id)
        # An editor still looks at a remembered rule, for its predicates and its opposites.
        lessons.note(lesson, "written", int(not typed.rule))
    kind = Kind.INSTRUCTION if typed.rule else Kind.CORRECTION
    source = Source.REMEMBER if typed.rule else Source.ENTRY
    lessons.add(Telling(lesson, typed.id, session, typed.at, kind, source, quote, gist, True))
