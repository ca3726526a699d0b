"""Everything that waits for the user, in the order in which it is shown."""

from typing import Literal, NamedTuple

from rematch_core.api import ACTIVE, App, EntryState, Json
from rematch_plugins.kit.waiting import is_of_no_use
from rematch_plugins.reflection.lessons.records import Lesson

Kind = Literal["approval", "refused", "not-working"]


class Waiting(NamedTuple):
    kind: Kind
    state: EntryState


def kind_of(state: EntryState) -> Kind | None:
    if state.standing not in ACTIVE or state.approved:
        return None
    if state.current.findings:
        return "refused"
    return "approval" if state.pending else None


def waiting_entries(app: App) -> list[Waiting]:
    app.gate.refresh()
    states = [state for state in app.library.entries() if not is_of_no_use(app, state)]
    found = [Waiting(kind, state) for state in states if (kind := kind_of(state))]
    ignored = [item for item in app.sections("digest") if item.key.startswith("not-working-")]
    failing = [
        Waiting("not-working", app.library.find(f"{item.branch}/{item.data['name']}"))
        for item in ignored
    ]
    return sorted(found, key=_rank) + failing


def _rank(waiting: Waiting) -> tuple[str, int]:
    """Of one kind, what the user had to say most often comes first."""
    return waiting.kind, -waiting.state.times_said


def lesson_kind(lesson: Lesson) -> str:
    return "repeated" if lesson.sessions > 1 else "flagged"


def describe(app: App, item: Waiting | Lesson) -> Json:
    if isinstance(item, Lesson):
        told = item.typical
        return {
            "kind": lesson_kind(item),
            "lesson": item.id,
            "gist": item.gist,
            "quote": told.quote,
            "times": len(item.tellings),
            "sessions": item.sessions,
            "branches": item.branches,
            "session": told.session,
            "at": told.at,
        }
    state = item.state
    report = app.library.report(item.state)
    return {
        "kind": item.kind,
        "id": state.id,
        "name": state.name,
        "branch": state.branch,
        "pending": "+".join(state.pending) or None,
        "revision": state.current.hash,
        "findings": [vars(finding) for finding in report.findings],
    }
