"""Filing tellings under their lesson's entries.

A telling that only repeats a lesson needs no editor.
"""

from collections.abc import Sequence

from rematch_core.api import (
    SHARED,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    LintContext,
    Origin,
    Reason,
    Redirect,
    Run,
    parse_object,
    pseudonym,
    run_lint,
)
from rematch_plugins.kit.variants import replace_spec
from rematch_plugins.reflection.lessons.records import Lesson, Source, Telling, is_superseded
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.rivals import comes_back, settle_rivals

#: The key in `Run.options` of the journal's head when the models had done, with all filed.
FILED = "filed"
#: The keys of `entry.json` that hold only in the repository that it was written for.
_LOCAL_KEYS = ("written",)


def file_what_is_left(app: App, run: Run) -> None:
    """The step. Every telling that was found since the models' turn came with a journal row."""
    if run.options.pop(FILED, None) != app.journal.head:
        file_tellings(app)


def file_tellings(app: App) -> None:
    lessons = Lessons(app)
    for lesson in lessons.with_entries():
        if lesson.entries and unfiled(lesson):
            with app.warning_on_failure("A repeat was not filed"), app.store.transaction():
                file_lesson(app, lessons, lesson)
        else:
            _revive_failed(app, lesson)
    settle_rivals(app)


def _revive_failed(app: App, lesson: Lesson) -> None:
    """The editor that needs no model files its own evidence, so its repeats are never unfiled."""
    for state in lesson.entries:
        stands_for_it = lesson.entry_in(state.branch) is state
        if state.standing == "failed" and stands_for_it and comes_back(app, lesson, state):
            app.gate.change(state.id, "revive", "user", Reason.SAID_AGAIN)


def unfiled(lesson: Lesson) -> list[Telling]:
    """Recurring words that nobody has understood are no evidence."""
    filed = {item.record for state in lesson.entries for item in state.evidence}
    return [
        told
        for told in lesson.tellings
        if told.source is not Source.WORDS
        and told.record not in filed
        and pseudonym(told.record) not in filed
    ]


def evidence_of(tellings: Sequence[Telling]) -> list[Evidence]:
    return [Evidence(told.session, told.record) for told in tellings]


def file_lesson(app: App, lessons: Lessons, lesson: Lesson) -> None:
    waiting = unfiled(lesson)
    for branch in dict.fromkeys(told.branch for told in waiting):
        tellings = [told for told in waiting if told.branch == branch]
        state = lesson.entry_in(branch) or _spread(app, lessons, lesson, tellings)
        if state is None:
            _ask_for_an_entry(lessons, lesson, tellings)
            continue
        state = app.gate.add_evidence(state.id, evidence_of(tellings))
        if comes_back(app, lesson, state):
            app.gate.change(state.id, "revive", "user", Reason.SAID_AGAIN)
        lesson = lessons.get(lesson.id) or lesson
    mark_redirects(app, lesson)


def _ask_for_an_entry(lessons: Lessons, lesson: Lesson, tellings: Sequence[Telling]) -> None:
    """No entry can be copied, as when the user declined it in the repository that had it.

    That says nothing about this one, so an editor writes it anew: once for each further session.
    """
    is_typed = any(told.source is not Source.ERROR for told in tellings)
    if is_typed and lesson.sessions > lesson.written and not lesson.branch_to_write:
        lessons.note(lesson.id, "changed", tellings[0].branch)


def mark_redirects(app: App, lesson: Lesson) -> None:
    """Counting learns from a prompt's redirect that the user repeated an entry's lesson."""
    for told in lesson.tellings:
        state = lesson.entry_in(told.branch)
        if state and told.source not in (Source.ERROR, Source.WORDS):
            redirect = app.redirects.get(told.record)
            redirect = redirect or Redirect(
                told.record, told.session, told.branch, told.at, kind=told.kind
            )
            if not redirect.lesson:
                redirect.lesson = state.id
                app.redirects.save(redirect)


def _spread(
    app: App, lessons: Lessons, lesson: Lesson, tellings: Sequence[Telling]
) -> EntryState | None:
    """The user has now said it in another repository."""
    original = lesson.entry
    if original is None or original.current.parts != ["text"]:
        return None
    is_typed = any(told.source is not Source.ERROR for told in tellings)
    if not (original.live or (is_typed and _ended_only_there(app, original))):
        return None
    if lesson.personal and is_typed and original.live and not original.pinned:
        general = _portable(app, original, transfer=True)
        if not run_lint(app.plugins, general, LintContext()):
            app.gate.amend(original.id, general, evidence_of(tellings), hold=True)
            return app.gate.move(original.id, SHARED, "rematch", Reason.ABOUT_THE_USER)
    copy = _portable(app, original, transfer=False)
    state = app.gate.stage(copy, tellings[0].branch, Origin.MODEL, evidence_of(tellings), hold=True)
    lessons.link(lesson.id, state.id)
    return state


def _ended_only_there(app: App, state: EntryState) -> bool:
    """That a rule failed or was replaced in one repository says nothing about another."""
    if not state.last_good:
        return False
    if is_superseded(state):
        successor = app.journal.state(state.successor)
        return successor is None or successor.branch != SHARED
    return state.standing == "failed"


def _portable(app: App, state: EntryState, *, transfer: bool) -> Entry:
    content = app.library.content(state, state.last_good)
    spec = parse_object(content.files[SPEC], SPEC)
    spec = {key: value for key, value in spec.items() if key not in _LOCAL_KEYS}
    when = {key: value for key, value in spec.get("when", {}).items() if key != "repo_has"}
    spec["when"] = when or {"always": True}
    if transfer:
        spec["transfer"] = True
    return replace_spec(content, spec)
