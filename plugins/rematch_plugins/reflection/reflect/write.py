"""Write: the editor turns each new or changed lesson into an entry."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from rematch_core.api import (
    ACTIVE,
    MODEL_EDITOR,
    SHARED,
    App,
    Asker,
    Brief,
    Edit,
    EditsTogether,
    EntryState,
    Evidence,
    Matcher,
    ModelEditor,
    Origin,
    Proposal,
    RematchError,
    Route,
    own_words,
    sentences,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.reflection.everywhere import says_everywhere
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.batches import even_size
from rematch_plugins.reflection.reflect.brief import Briefs, Request
from rematch_plugins.reflection.reflect.calls import Calls, Job
from rematch_plugins.reflection.reflect.checks import lint_edit, misfits, without_misfits
from rematch_plugins.reflection.reflect.edits import add_predicates, apply_edit, rule_on
from rematch_plugins.reflection.reflect.evidence import evidence_of, file_lesson, unfiled
from rematch_plugins.reflection.reflect.rivals import retire_twins, settle_rivals
from rematch_plugins.reflection.retry import Attempt, draft_all

_LESSONS_IN_A_CALL = 30
_PREFIX = "write:"


class Writer:
    def __init__(self, app: App, calls: Calls) -> None:
        self._app = app
        self._calls = calls
        self._lessons = Lessons(app)

    def waiting(self, wanted: Callable[[Lesson], bool]) -> dict[tuple[Route, str], list[Lesson]]:
        """By route and branch, the most repeated first."""
        found = defaultdict(list)
        for lesson in self._lessons.maybe_ripe():
            place = self._place(lesson) if lesson.branch_to_write and wanted(lesson) else None
            if place and self._calls.is_due(_subject(lesson), place[0]):
                found[place].append(lesson)
        return found

    def drop_needless_attempts(self) -> None:
        """A lesson can be dismissed, merged or retired while its failed call waits for a retry."""
        attempts = self._calls.readers.attempts
        failed = {subject for subject in attempts.subjects() if subject.startswith(_PREFIX)}
        if failed:
            waiting = [lesson for lesson in self._lessons.maybe_ripe() if lesson.branch_to_write]
            attempts.succeed(failed - set(map(_subject, waiting)))

    def write(
        self, route: Route, branch: str, lessons: Sequence[Lesson], *, urgent: bool
    ) -> Iterator[None]:
        """Yields after each lesson."""
        briefs = Briefs(self._app, self._calls.readers, route, branch)
        requests = filter(None, map(briefs.request, lessons))
        ask = partial(self._ask, route, urgent=urgent)
        for request, edit, findings in draft_all(requests, ask, self._check):
            if edit and findings:
                edit = _fitted(request, edit)
            try:
                with self._app.store.transaction():
                    self._apply(request, edit)
                    if edit:
                        settle_rivals(self._app)
            except RematchError as error:
                # The other answers are paid for, and this one must not be again in every pass.
                self._calls.fail(_subjects([request]), route, str(error))
            yield

    def _place(self, lesson: Lesson) -> tuple[Route, str] | None:
        """A first entry can be written in any repository that told it and has a model."""
        branches = [lesson.branch_to_write] if lesson.entries else lesson.branches
        for branch in branches:
            if route := self._route(lesson, branch):
                return route, branch
        return None

    def _route(self, lesson: Lesson, branch: str) -> Route | None:
        sessions = [told.session for told in reversed(lesson.tellings) if told.branch == branch]
        return next(filter(None, map(self._calls.readers.route_of, sessions)), None)

    def _ask(
        self, route: Route, attempts: list[Attempt[Request, Edit | None]], *, urgent: bool
    ) -> Iterator[tuple[Request, Edit | None]]:
        editor: ModelEditor = self._app.provide(MODEL_EDITOR)
        most = _LESSONS_IN_A_CALL if isinstance(editor, EditsTogether) else 1
        size = even_size(len(attempts), most)
        jobs = (_job(editor, attempts[at : at + size]) for at in range(0, len(attempts), size))
        is_retry = any(attempt.findings for attempt in attempts)
        for requests, edits in self._calls.make(route, jobs, urgent=urgent, is_retry=is_retry):
            for position, request in enumerate(requests):
                if position in edits:
                    yield request, self._within_bounds(request, edits[position])
                else:
                    error = "The model's reply has no usable answer for one lesson."
                    self._calls.fail(_subjects([request]), route, error)

    def _within_bounds(self, request: Request, edit: Edit | None) -> Edit | None:
        """Evidence from one repository reaches `shared` only if the user said so."""
        if edit is None or edit.proposal is None:
            return edit
        self._lessons.note(request.lesson.id, "personal", edit.proposal.transfer)
        if request.brief.verbatim:
            return edit
        current = request.lesson.entry_in(request.branch)
        is_shared = current is not None and current.branch == SHARED and edit.target == current.id
        transfer = edit.proposal.transfer and (is_shared or _asks_for_everywhere(request.brief))
        edit = replace(edit, proposal=edit.proposal.model_copy(update={"transfer": transfer}))
        return rule_on(self._app, edit, request.branch, human=request.lesson.is_typed)

    def _check(self, request: Request, edit: Edit | None) -> list[str]:
        # Only the predicates of a remembered rule are used, and they are dropped if they miss.
        if edit is None or request.brief.verbatim:
            return []
        quotes = [exchange.input.text for exchange in request.brief.said]
        findings = lint_edit(self._app, edit, request.branch, quotes)
        return [*map(str, findings), *misfits(edit, request.calls, request.top).values()]

    def _apply(self, request: Request, edit: Edit | None) -> None:
        # A live session's pass may have changed the lesson while the model was answering.
        lesson = self._lessons.get(request.lesson.id)
        if lesson is None or not lesson.branch_to_write:
            return
        self._lessons.note(lesson.id, "written", lesson.sessions)
        # A condition still waits if the editor could not reword the rule, or was not shown it.
        if not request.brief.verbatim and lesson.changed == request.lesson.changed:
            self._lessons.note(lesson.id, "changed", "")
        if edit is None:
            return
        current = lesson.entry_in(request.branch)
        if edit.action == "supersede" and not (current and edit.target == current.id):
            self._lessons.oppose(lesson.id, self._lessons.of_entry(edit.target))
            edit = replace(edit, action="add", target="")
        elif edit.action == "supersede":
            edit = replace(edit, action="amend")
        if current and request.brief.verbatim:
            self._complete(request, current, edit)
        else:
            self._store(request, lesson, edit)

    def _complete(self, request: Request, state: EntryState, edit: Edit) -> None:
        """A remembered rule stays in the user's words, and gains the predicates that it lacks."""
        proposal = _fitted(request, edit).proposal
        if proposal and not Matcher(self._app.library.report(state).when).describes_calls:
            add_predicates(self._app, state, proposal)
        if edit.action == "repeat":
            self._join(request.lesson.id, edit.target)

    def _store(self, request: Request, lesson: Lesson, edit: Edit) -> None:
        if edit.proposal and _is_unchanged(self._app, edit, edit.proposal):
            edit = replace(edit, action="repeat", proposal=None)
        state = apply_edit(self._app, edit, request.branch, Origin.MODEL, _evidence(request, edit))
        current = lesson.entry_in(request.branch)
        if edit.action == "add" and current and current.branch == state.branch:
            # It says more than the lesson's entry does, so it must not be retired as a twin of it.
            return
        if not self._lessons.linked_to(state.id):
            self._lessons.link(lesson.id, state.id)
        self._join(lesson.id, state.id)

    def _join(self, lesson: str, entry: str) -> None:
        into = self._lessons.of_entry(entry)
        self._lessons.merge(lesson, into)
        if joined := self._lessons.get(into):
            retire_twins(self._app, joined)
            file_lesson(self._app, self._lessons, joined)


def _asks_for_everywhere(brief: Brief) -> bool:
    """Only the lesson's own sentence counts: "rename it everywhere" is the task beside it."""
    for exchange in brief.said:
        words = own_words(exchange.input.text)
        quote = signature(brief.quotes.get(exchange.input.id, ""))
        own = [
            sentence
            for sentence in sentences(words)
            if quote in signature(sentence) or signature(sentence) in quote
        ]
        if says_everywhere(words) and any(map(says_everywhere, own)):
            return True
    return False


def _fitted(request: Request, edit: Edit) -> Edit:
    return without_misfits(edit, misfits(edit, request.calls, request.top))


def _is_unchanged(app: App, edit: Edit, proposal: Proposal) -> bool:
    if edit.action != "amend":
        return False
    state = app.library.get(edit.target)
    same_line = app.library.report(state).description == proposal.description
    return state.standing not in ACTIVE or (same_line and not proposal.laws)


def _evidence(request: Request, edit: Edit) -> list[Evidence]:
    """The telling whose calls the editor saw comes first."""
    lesson = request.lesson
    tellings = [told for told in unfiled(lesson) if told.branch == request.branch]
    rest = evidence_of([told for told in tellings if told.record != request.first.record])
    first = Evidence(request.first.session, request.first.record, edit.offending, edit.corrected)
    return [first, *rest]


def _subject(lesson: Lesson) -> str:
    return _PREFIX + lesson.id


def _subjects(requests: Sequence[Request]) -> dict[str, str]:
    return {_subject(request.lesson): request.first.session for request in requests}


def _job(
    editor: ModelEditor, attempts: Sequence[Attempt[Request, Edit | None]]
) -> Job[list[Request], Mapping[int, Edit | None]]:
    requests = [attempt.subject for attempt in attempts]
    briefs = [
        replace(attempt.subject.brief, refused=attempt.refused, findings=attempt.findings)
        for attempt in attempts
    ]
    return Job(requests, _subjects(requests), partial(_edit, editor, briefs))


def _edit(editor: ModelEditor, briefs: list[Brief], asker: Asker) -> Mapping[int, Edit | None]:
    if isinstance(editor, EditsTogether):
        return editor.together(asker, briefs)
    return {0: editor(asker, briefs[0])}
