"""Moving a proven lesson to `shared`, and back if a repository gains what may be its reverse."""

from contextlib import suppress

from rematch_core.api import SHARED, App, EntryState, Origin, Reason, Refused, Run, repository_name
from rematch_plugins.counting.rivals import Rivals
from rematch_plugins.counting.shared_branch import finish_sharing, guarded, needs, unfinished_copies
from rematch_plugins.counting.spread import Proof, suggest
from rematch_plugins.counting.verdicts import is_plain_text, living_evidence
from rematch_plugins.reflection.facets import checkout
from rematch_plugins.reflection.lineage import same_lessons

BRANCHES_TO_PROMOTE = 2


def withdraw_contradicted(app: App) -> None:
    promoted = [
        s for s in app.library.entries(SHARED) if s.live and not s.pinned and _was_promoted(app, s)
    ]
    states = app.library.entries() if promoted else []
    rivals = Rivals(app, [state for state in states if state.branch != SHARED])
    for shared in promoted:
        if found := [
            state for state in rivals.of(shared) if not state.made_from(Origin.IMPROVE, shared.id)
        ]:
            with app.store.transaction():
                _withdraw(app, shared, states, found)


def _was_promoted(app: App, state: EntryState) -> bool:
    """What the user has put in `shared`, or put back there, stays."""
    moves = [row for row in app.journal.rows(state.id) if "branch" in row.data]
    if moves[-1].event == "staged":
        return state.made_by is Origin.PROMOTION
    return moves[-1].actor == "rematch" and moves[-1].reason is Reason.KEPT_IN_REPOSITORIES


def _withdraw(
    app: App, shared: EntryState, states: list[EntryState], found: list[EntryState]
) -> None:
    """The lesson goes back to the repositories that had it, except any that now says otherwise."""
    cause = Reason.NO_LONGER_SHARED.cause(
        note=f"{repository_name(found[0].branch)} has {found[0].name}, which may contradict it"
    )
    against = {state.branch for state in found}
    earlier = [
        row.data["branch"]
        for row in app.journal.rows(shared.id)
        if row.data.get("branch", SHARED) != SHARED
    ]
    if earlier and earlier[-1] not in against:
        app.gate.move(shared.id, earlier[-1], "rematch", cause)
    else:
        app.gate.change(shared.id, "retire", "rematch", cause)
    for old in states:
        replaced = old.reason is Reason.SHARED_AS and old.successor == shared.id
        if replaced and old.branch not in against:
            _give_back(app, old, shared)


def _give_back(app: App, old: EntryState, shared: EntryState) -> None:
    """Only the user can revive an entry, so the branch gets a copy, with the standing
    that it had.
    """
    if evidence := living_evidence(app, old) or living_evidence(app, shared):
        with suppress(Refused):
            copy = app.gate.stage(
                app.library.content(shared), old.branch, Origin.PROMOTION.of(old.id), evidence
            )
            if old.earlier == "kept" and shared.standing == "kept":
                app.gate.change(copy.id, "keep", "rematch", Reason.KEPT_BEFORE_SHARING)


def promote(app: App, run: Run) -> None:
    withdraw_contradicted(app)
    for copy, _ in unfinished_copies(app):
        finish_sharing(app, copy)
    everything = app.library.entries()
    states = [state for state in everything if state.kind == "skill" and is_plain_text(state)]
    if not any(state.status == "kept" for state in states):
        return
    rivals = Rivals(app, everything)
    proof = Proof(app)
    unproven = []
    for group in same_lessons(app, states):
        kept = [state for state in group if state.status == "kept" and not state.pinned]
        # A shared one that was retired or declined has been tried already.
        tried = any(
            state.branch == SHARED and state.reason is not Reason.NO_LONGER_SHARED
            for state in group
        )
        if (
            len(kept) < BRANCHES_TO_PROMOTE
            or tried
            or len({_repository(app, s) for s in kept}) < BRANCHES_TO_PROMOTE
        ):
            continue
        # `shared` is offered everywhere, so also where the user has asked for the opposite.
        if rivals.of(kept[0]):
            continue
        if proof.holds_for(group):
            _share(app, kept)
        else:
            unproven.append(kept[0])
    suggest(app, "promotion", unproven)


def _repository(app: App, state: EntryState) -> str:
    """One repository has two branch names if it got its remote late."""
    top = checkout(app, state.branch)
    return app.projects.find(str(top)).branch if top else state.branch


def _share(app: App, kept: list[EntryState]) -> None:
    """Where a replay could still fail, a copy goes instead, and every kept entry stays
    until then.
    """
    chosen = min(kept, key=lambda state: len(needs(app, state)))
    cause = Reason.KEPT_IN_REPOSITORIES.cause(count=len(kept))
    if not guarded(app, kept):
        with app.store.transaction():
            finish_sharing(app, app.gate.move(chosen.id, SHARED, "rematch", cause))
    elif evidence := living_evidence(app, chosen):
        with suppress(Refused), app.store.transaction():
            copy = app.gate.stage(
                app.library.content(chosen), SHARED, Origin.PROMOTION.of(chosen.id), evidence
            )
            finish_sharing(app, app.gate.change(copy.id, "keep", "rematch", cause))
