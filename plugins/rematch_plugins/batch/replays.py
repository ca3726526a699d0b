"""The replay that guards a promotion: before a shared copy replaces a kept entry, it
must pass that entry's task.
"""

from typing import NamedTuple

from rematch_core.api import App, EntryState, Reason, repository_name
from rematch_plugins.batch.arms import Arms
from rematch_plugins.batch.task_run import TaskRun, passes, score
from rematch_plugins.batch.tasks import SavedTask, close_round, task_of
from rematch_plugins.counting.shared_branch import (
    finish_sharing,
    guarded,
    retire_for,
    unfinished_copies,
)


class Replay(NamedTuple):
    copy: EntryState
    kept: EntryState
    task: SavedTask


def due_replays(app: App) -> list[Replay]:
    pairs = [
        (copy, kept) for copy, replaced in unfinished_copies(app) for kept in guarded(app, replaced)
    ]
    return [Replay(copy, kept, task) for copy, kept in pairs if (task := task_of(app, kept))]


def replay(task_run: TaskRun, arms: Arms, due: Replay) -> None:
    app = task_run.app
    copy = due.copy
    kept = due.kept
    arm = arms.library(f"shared/{copy.name}", [kept.id])
    # A copy that this task's sessions are not offered cannot stand in for the entry, whatever the
    # agent does.
    results = task_run.run_arms(arm)[0] if arm.offers(copy.id) else []
    passed = 2 * passes(results) > len(results)
    with app.store.transaction():
        if passed:
            retire_for(app, kept, copy)
            finish_sharing(app, copy)
            outcome = (
                f"passed the replay ({score(results)}), "
                f"and replaces {kept.name} in {repository_name(kept.branch)}"
            )
        else:
            result = score(results) if results else "not offered"
            why = Reason.FAILED_REPLAY.cause(note=f"{result} on the task {due.task.id}")
            if app.library.get(copy.id).allows("retire", "rematch"):
                app.gate.change(copy.id, "retire", "rematch", why)
            outcome = (
                f"{why}, and is {app.library.get(copy.id).status}. "
                f"{kept.name} stays in {repository_name(kept.branch)}"
            )
        task_run.log.result(f"The shared copy of {copy.name} {outcome}.")
        close_round(app, due.task)
