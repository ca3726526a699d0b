"""Taking a promotion back once some repository has a lesson that may be its reverse."""

from contextlib import suppress

from rematch_core.api import SHARED, App, EntryState, Origin, Reason, Refused
from rematch_plugins.counting.rivals import Rivals
from rematch_plugins.counting.verdicts import living_evidence


def withdraw_contradicted(app: App) -> None:
    promoted = [s for s in app.library.entries(SHARED) if s.live and not s.pinned and _was_promoted(app, s)]
    states = app.library.entries() if promoted else []
    rivals = Rivals(app, [state for state in states if state.branch != SHARED])
    for shared in promoted:
        if found := [state for state in rivals.of(shared) if not state.made_from(Origin.IMPROVE, shared.id)]:
            with app.store.transaction():
                _withdraw(app, shared, states, found)


def _was_promoted(app: App, state: EntryState) -> bool:
    """What the user has put in `shared`, or put back there, stays."""
    moves = [row for row in app.journal.rows(state.id) if "branch" in row.data]
    if moves[-1].event == "staged":
        return state.made_by is Origin.PROMOTION
    return moves[-1].actor == "rematch" and moves[-1].reason is Reason.KEPT_IN_REPOSITORIES


def _withdraw(app: App, shared: EntryState, states: list[EntryState], found: list[EntryState]) -> None:
    """The lesson goes back to the repositories that had it, except any that now says otherwise."""
    cause = Reason.NO_LONGER_SHARED.cause(note=f"{found[0].branch} has {found[0].name}, which may contradict it")
    against = {state.branch for state in found}
    earlier = [row.data["branch"] for row in app.journal.rows(shared.id) if row.data.get("branch", SHARED) != SHARED]
    if earlier and earlier[-1] not in against:
        app.gate.move(shared.id, earlier[-1], "rematch", cause)
    else:
        app.gate.change(shared.id, "retire", "rematch", cause)
    for old in states:
        replaced = old.reason is Reason.SHARED_AS and old.successor == shared.id
        if replaced and old.branch not in against:
            _give_back(app, old, shared)


def _give_back(app: App, old: EntryState, shared: EntryState) -> None:
    """Only the user can revive an entry, so the branch gets a copy, with the standing that it had."""
    if evidence := living_evidence(app, old) or living_evidence(app, shared):
        with suppress(Refused):
            copy = app.gate.stage(app.library.content(shared), old.branch, Origin.PROMOTION.of(old.id), evidence)
            if old.earlier == "kept" and shared.standing == "kept":
                app.gate.change(copy.id, "keep", "rematch", Reason.KEPT_BEFORE_SHARING)
