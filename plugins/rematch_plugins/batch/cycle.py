"""What one run of a task decides. A verdict and the closing of its round are one transaction."""

from rematch_core.api import (
    App,
    EntryState,
    Evidence,
    Origin,
    Proposal,
    Reason,
    Refused,
    RematchError,
    one_line,
)
from rematch_plugins.batch.arms import Arms
from rematch_plugins.batch.candidates import Candidates
from rematch_plugins.batch.editors import Editors, editors_route
from rematch_plugins.batch.rollouts import Result
from rematch_plugins.batch.task_run import TaskRun, passes, score
from rematch_plugins.batch.tasks import SavedTask, close_round


def contender(app: App, task: SavedTask) -> EntryState | None:
    """The entry that has won the task once, or that has gone stale since it won."""
    own = [state for state in app.library.entries() if state.made_from(Origin.RUN, task.id)]
    return min(
        (s for s in own if s.status in ("provisional", "stale")),
        key=lambda s: s.created,
        default=None,
    )


def run_task(task_run: TaskRun, arms: Arms) -> None:
    state = contender(task_run.app, task_run.prepared.task)
    if state is None:
        _challenge(task_run, arms)
    elif arms.library("").offers(state.id):
        _defend(task_run, arms, state)
    else:
        # Looking for another winner would take more rollouts than the user has agreed to.
        raise RematchError(
            f"{state.name} is not offered to this task's agent, so it cannot win again. "
            f"See `rematch why {state.name}`, or retire it to look for another."
        )


def _defend(task_run: TaskRun, arms: Arms, state: EntryState) -> None:
    app = task_run.app
    task = task_run.prepared.task
    reference, own = task_run.run_arms(
        arms.library("reference", [state.id]), arms.library(state.name)
    )
    won = passes(own) > passes(reference)
    scores = f"{score(own)} against {score(reference)}"
    reason = Reason.WON_AGAIN if won else Reason.DID_NOT_WIN_AGAIN
    cause = reason.cause(note=f"{scores} on the task {task.id}")
    with app.store.transaction():
        now = app.library.get(state.id)
        # The user may have edited, pinned or withdrawn it meanwhile.
        if now.live == state.live and now.allows("keep" if won else "retire", "rematch"):
            now = app.gate.change(state.id, "keep" if won else "retire", "rematch", cause)
        task_run.log.result(
            f"{now.name} {'won' if won else 'did not win'} again ({scores}), and is {now.status}."
        )
        close_round(app, task)


def _challenge(task_run: TaskRun, arms: Arms) -> None:
    (reference,) = task_run.run_arms(arms.library("reference"))
    proposals, reason = _gather(task_run, arms, reference)
    results = task_run.run_arms(
        *(arms.with_candidate(proposal.to_entry()) for proposal in proposals)
    )
    # Of equal winners, the one that costs every later session least.
    field = sorted(
        zip(proposals, results, strict=True),
        key=lambda p: (-passes(p[1]), p[0].to_entry().always_on),
    )
    app = task_run.app
    task = task_run.prepared.task
    with app.store.transaction():
        for proposal, own in field:
            if passes(own) <= passes(reference):
                failure = one_line(next(result.detail for result in own if not result.passed), 200)
                Candidates(app, task).reject(
                    proposal, f"{score(own)} against {score(reference)}: {failure}"
                )
        if field and passes(field[0][1]) > passes(reference):
            task_run.log.result(
                _stage(app, task, field[0][0], f"{score(field[0][1])} against {score(reference)}")
            )
        else:
            task_run.log.result(f"{reason}, so nothing was staged.")
        close_round(app, task)


def _gather(task_run: TaskRun, arms: Arms, reference: list[Result]) -> tuple[list[Proposal], str]:
    """The candidates, and what to say if none of them wins."""
    if passes(reference) == len(reference):
        return [], "The reference passed"
    route = (
        editors_route(task_run, reference[0]) if task_run.prepared.task.options.editors else None
    )
    if route is None:
        return (
            [],
            "The reference failed, but there is no editor (see --editors, "
            "and `model.runner` in the policy)",
        )
    proposals = Editors(task_run, arms, route, reference).propose()
    return (
        proposals,
        "No candidate beat the reference" if proposals else "No editor had a fit candidate",
    )


def _stage(app: App, task: SavedTask, proposal: Proposal, scores: str) -> str:
    try:
        state = app.gate.stage(
            proposal.to_entry(),
            task.branch,
            Origin.RUN.of(task.id),
            [Evidence(task.session, task.record)],
        )
    except Refused as refusal:
        return f"{proposal.name} won ({scores}), but no longer passes lint: {refusal.findings[0]}"
    return (
        f"{state.name} won ({scores}), and is staged as {state.status}: {proposal.description}\n"
        f"It is kept if it wins again: rematch run {task.label}"
    )
