from rematch_core.api import ACTIVE, SHARED, App, EntryState, Run, find_project
from rematch_plugins.kit.facets import checkout
from rematch_plugins.kit.judging import is_plain_text
from rematch_plugins.kit.lineage import same_lessons

BRANCHES_TO_PROMOTE = 2


def promote(app: App, run: Run) -> None:
    states = [state for state in app.library.entries() if state.kind == "skill" and is_plain_text(state)]
    if not any(state.status == "kept" for state in states):
        return
    for group in same_lessons(app, states):
        kept = [state for state in group if state.status == "kept" and not state.pinned]
        # A shared one that was retired or declined has been tried already.
        if len(kept) < BRANCHES_TO_PROMOTE or any(state.branch == SHARED for state in group):
            continue
        if len({_repository(app, state) for state in kept}) >= BRANCHES_TO_PROMOTE:
            _share(app, group, kept)


def _repository(app: App, state: EntryState) -> str:
    """One repository has two branch names if it got its remote late."""
    top = checkout(app, state.branch)
    return find_project(str(top)).branch if top else state.branch


def _share(app: App, group: list[EntryState], kept: list[EntryState]) -> None:
    def needs(state: EntryState) -> set[str]:
        return set(app.library.report(state).when.get("repo_has", ()))

    chosen = min(kept, key=lambda state: len(needs(state)))
    with app.store.transaction():
        app.gate.move(chosen.id, SHARED, "rematch", f"kept in {len(kept)} repositories")
        for other in group:
            covered = other.id != chosen.id and needs(chosen) <= needs(other)
            if covered and other.standing in ACTIVE and not other.pinned:
                app.gate.change(other.id, "retire", "rematch", f"shared as {chosen.id}")
