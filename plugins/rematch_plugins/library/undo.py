"""Reversing one action, which may have changed a rule, its hooks and the rule that it replaced.

The journal has a row for each entry. An action's first row is the rule's, and the rest follow it.
"""

from typing import NamedTuple

from rematch_core.api import (
    OWN_HARNESS,
    SPEC,
    App,
    EntryState,
    Origin,
    Reason,
    RematchError,
    Row,
    reversible_changes,
)
from rematch_plugins.reflection.hooks import hooks_of

#: The changes that can make another entry give way.
_REPLACING = ("staged", "revive", "amended", "edited")


class Undone(NamedTuple):
    #: The first change of the action.
    row: Row
    #: The entries that changed, the one of `row` first.
    states: list[EntryState]


def undo_action(app: App, state: EntryState) -> Undone:
    """Reverse the latest action that changed `state`: all of it, or nothing."""
    state = _lead(app, state)
    first = _first_row(app, state)
    if first is None:
        raise RematchError(f"{state.name} has no change left to undo.")
    changed = [state, *_followers(app, state, first)]
    with app.store.transaction():
        for entry in changed:
            for row in reversible_changes(app, entry.id):
                if row.clock >= first.clock:
                    app.gate.undo(entry.id)
    return Undone(first, [app.library.get(entry.id) for entry in changed])


def _first_row(app: App, state: EntryState) -> Row | None:
    """Of the entry's rows from its latest action."""
    changes = reversible_changes(app, state.id)
    for row in changes:
        if not (_only_adds_predicates(app, state, row) or _is_enforce_approval(state, row)):
            return row
    return next(iter(changes), None)


def _only_adds_predicates(app: App, state: EntryState, row: Row) -> bool:
    """A model does that to a `remember:` soon after, and the user is never told."""
    if row.event != "amended" or row.actor != "rematch" or "parent" not in row.data:
        return False
    old = app.library.content(state, row.data["parent"])
    new = app.library.content(state, row.data["revision"]["hash"])
    changed = {path for path, _ in old.files.items() ^ new.files.items()}
    return state.kind == "skill" and changed == {SPEC}


def _is_enforce_approval(state: EntryState, row: Row) -> bool:
    """`rematch enforce` stages a hook and approves it in one go."""
    asked_for = all(item.session.startswith(f"{OWN_HARNESS}/") for item in state.evidence)
    return row.event == "approved" and state.made_by is Origin.ESCALATION and asked_for


def _lead(app: App, state: EntryState) -> EntryState:
    """The entry whose change brought about the latest change of `state`; else `state`."""
    row = _first_row(app, state)
    if row is None:
        return state
    if row.reason is Reason.SUPERSEDED:
        leads = [app.journal.state(row.successor)]
    elif state.kind == "hook":
        enforces = app.library.report(state).enforces
        leads = [one for one in app.library.entries(state.branch) if enforces in (one.name, one.id)]
    else:
        return state
    for lead in filter(None, leads):
        first = _first_row(app, lead)
        if first and first.at > state.created and _follows(row, lead, first):
            return lead
    return state


def _followers(app: App, state: EntryState, first: Row) -> list[EntryState]:
    hooks = {hook.id for hook in hooks_of(app, state)}
    found = []
    for other in app.library.entries():
        if other.id == state.id or (other.id not in hooks and other.successor != state.id):
            continue
        row = _first_row(app, other)
        # A hook cannot stay when its rule was never made.
        loses_its_rule = other.id in hooks and first.event == "staged" and other.status != "retired"
        if row and (loses_its_rule or _follows(row, state, first)):
            found.append(other)
    return found


def _follows(row: Row, lead: EntryState, first: Row) -> bool:
    """Whether `row`, of a hook or a replaced rule, came about through the lead's `first`."""
    if row.clock < first.clock:
        return False
    if row.reason is Reason.SUPERSEDED and row.successor == lead.id:
        # An improved sibling takes over when it is kept, which is an action of its own.
        return first.event in _REPLACING and lead.made_by is not Origin.IMPROVE
    return (row.event, row.cause) == (first.event, first.cause)
