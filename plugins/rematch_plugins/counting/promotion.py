from contextlib import suppress

from rematch_core.api import SHARED, App, EntryState, Origin, Reason, Refused, Run
from rematch_plugins.counting.promotion_withdrawing import withdraw_contradicted
from rematch_plugins.counting.rivals import Rivals
from rematch_plugins.counting.shared_branch import finish_sharing, guarded, needs, unfinished_copies
from rematch_plugins.counting.verdicts import is_plain_text, living_evidence
from rematch_plugins.kit.facets import checkout
from rematch_plugins.kit.lineage import same_lessons

BRANCHES_TO_PROMOTE = 2


def promote(app: App, run: Run) -> None:
    withdraw_contradicted(app)
    for copy, _ in unfinished_copies(app):
        finish_sharing(app, copy)
    everything = app.library.entries()
    states = [state for state in everything if state.kind == "skill" and is_plain_text(state)]
    if not any(state.status == "kept" for state in states):
        return
    rivals = Rivals(app, everything)
    for group in same_lessons(app, states):
        kept = [state for state in group if state.status == "kept" and not state.pinned]
        # A shared one that was retired or declined has been tried already.
        tried = any(state.branch == SHARED and state.reason is not Reason.NO_LONGER_SHARED for state in group)
        if len(kept) < BRANCHES_TO_PROMOTE or tried or len({_repository(app, s) for s in kept}) < BRANCHES_TO_PROMOTE:
            continue
        # `shared` is offered everywhere, so also where the user has asked for the opposite.
        if not rivals.of(kept[0]):
            _share(app, kept)


def _repository(app: App, state: EntryState) -> str:
    """One repository has two branch names if it got its remote late."""
    top = checkout(app, state.branch)
    return app.projects.find(str(top)).branch if top else state.branch


def _share(app: App, kept: list[EntryState]) -> None:
    """Where a replay could still fail, a copy goes instead, and every kept entry stays until then."""
    chosen = min(kept, key=lambda state: len(needs(app, state)))
    cause = Reason.KEPT_IN_REPOSITORIES.cause(count=len(kept))
    if not guarded(app, kept):
        with app.store.transaction():
            finish_sharing(app, app.gate.move(chosen.id, SHARED, "rematch", cause))
    elif evidence := living_evidence(app, chosen):
        with suppress(Refused), app.store.transaction():
            copy = app.gate.stage(app.library.content(chosen), SHARED, Origin.PROMOTION.of(chosen.id), evidence)
            finish_sharing(app, app.gate.change(copy.id, "keep", "rematch", cause))
