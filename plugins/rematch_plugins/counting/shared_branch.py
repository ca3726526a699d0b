"""What an entry in `shared` replaces. Promotion and the replay that guards it both ask."""

from collections.abc import Sequence

from rematch_core.api import ACTIVE, SHARED, App, EntryState, Origin, Reason
from rematch_plugins.kit.providers import REPLAY_TASK
from rematch_plugins.reflection.lineage import same_lessons


def needs(app: App, state: EntryState) -> set[str]:
    return set(app.library.report(state).when.get("repo_has", ()))


def unfinished_copies(app: App) -> list[tuple[EntryState, list[EntryState]]]:
    """The promoted copies that have yet to replace some entries, each with those."""
    copies = [
        s
        for s in app.library.entries(SHARED)
        if s.made_by is Origin.PROMOTION and s.live and not s.pinned
    ]
    groups = _groups(app) if copies else {}
    return [
        (copy, replaced)
        for copy in copies
        if (replaced := _replaced_by(app, copy, groups[copy.id]))
    ]


def _groups(app: App) -> dict[str, list[EntryState]]:
    skills = [state for state in app.library.entries() if state.last_good]
    return {state.id: group for group in same_lessons(app, skills) for state in group}


def _replaced_by(app: App, shared: EntryState, group: Sequence[EntryState]) -> list[EntryState]:
    """The active entries with its lesson that it covers.

    Each is replaced once, so an undo stands.
    """
    return [
        state
        for state in group
        if state.branch != SHARED
        and state.standing in ACTIVE
        and not state.pinned
        and state.current.parts == shared.current.parts
        and needs(app, shared) <= needs(app, state)
        and not any(row.successor == shared.id for row in app.journal.rows(state.id, "retire"))
    ]


def guarded(app: App, states: Sequence[EntryState]) -> list[EntryState]:
    """The kept ones that have a task to replay."""
    winners = [state for state in states if state.status == "kept" and state.made_by is Origin.RUN]
    providers = app.plugins.providers(REPLAY_TASK) if winners else []
    return [
        state
        for state in winners
        if any(REPLAY_TASK.load(provider)(app, state) for provider in providers)
    ]


def finish_sharing(app: App, shared: EntryState) -> None:
    """Retire what it replaces, unless a replay could still retire it instead."""
    replaced = _replaced_by(app, shared, _groups(app)[shared.id])
    if guarded(app, replaced):
        return
    for state in replaced:
        retire_for(app, state, shared)


def retire_for(app: App, state: EntryState, shared: EntryState) -> None:
    if app.library.get(shared.id).live and app.library.get(state.id).allows("retire", "rematch"):
        app.gate.change(state.id, "retire", "rematch", Reason.SHARED_AS.cause(entry=shared.id))
