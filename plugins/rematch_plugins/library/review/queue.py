"""Everything that waits for the user, in the order in which it is shown."""

from typing import Literal, NamedTuple

from rematch_core.api import ACTIVE, App, EntryState, Json
from rematch_plugins.library.review.corrections import Correction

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
    found = [Waiting(kind, state) for state in app.library.entries() if (kind := kind_of(state))]
    ignored = [item for item in app.sections("digest") if item.key.startswith("not-working-")]
    failing = [
        Waiting("not-working", app.library.find(f"{item.branch}/{item.data['name']}"))
        for item in ignored
    ]
    return sorted(found, key=lambda waiting: waiting.kind) + failing


def describe(app: App, item: Waiting | Correction) -> Json:
    if isinstance(item, Correction):
        latest = item.said[0]
        return {
            "kind": item.kind,
            "quote": app.traces.quote(latest.session, latest.record),
            "times": len(item.said),
            "branches": item.branches,
            "session": latest.session,
            "at": latest.at,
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
