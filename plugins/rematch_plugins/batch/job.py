"""One run: the replays that are due, and then the task that was asked for."""

import json
import time
from collections.abc import Callable, Iterator

from rematch_core.api import App, RematchError, Strict, is_excluded, one_line, plural
from rematch_plugins.batch.arms import Arms
from rematch_plugins.batch.cycle import contender, run_task
from rematch_plugins.batch.dead_runs import clear_dead_runs
from rematch_plugins.batch.replays import due_replays, replay
from rematch_plugins.batch.rollouts import PreparedTask
from rematch_plugins.batch.runs import Log, refuse_if_running
from rematch_plugins.batch.supervisor import Stopped, Supervisor, supervised
from rematch_plugins.batch.tables import ensure_tables
from rematch_plugins.batch.task_run import TaskRun
from rematch_plugins.batch.tasks import Options, SavedTask


class Job(Strict):
    """Exactly what the user confirms."""

    task: SavedTask | None
    #: By the id of the kept entry.
    replays: dict[str, SavedTask]
    #: Those whose caps hold for the whole run.
    options: Options

    @property
    def tasks(self) -> list[SavedTask]:
        return [*self.replays.values(), *filter(None, [self.task])]


def plan(app: App, task: SavedTask | None, options: Options) -> tuple[Job, list[str]]:
    """The job, and its description.

    It raises for anything that can be known to be wrong before a token is spent.
    """
    job = Job(task=task, replays={}, options=options)
    most = 0
    lines: list[str] = []
    if task:
        state = contender(app, task)
        most = options.repeats * (2 if state else 1 + options.editors)
        lines += _describe(_prepare(app, task))
        if state:
            lines += [f"This run decides whether {state.name} is kept."]
    if most > options.max_rollouts:
        raise RematchError(
            f"This run may need {most} rollouts, and the cap is {options.max_rollouts}. "
            "Lower --editors or --repeats, or raise --max-rollouts."
        )
    for due in due_replays(app):
        with app.warning_on_failure(f"The replay for {due.kept.name} has to wait"):
            if most + due.task.options.repeats > options.max_rollouts:
                raise RematchError("it does not fit under --max-rollouts.")
            lines += [
                f"Replay, for the shared copy of {due.kept.name}:",
                *_describe(_prepare(app, due.task)),
            ]
            job.replays[due.kept.id] = due.task
            most += due.task.options.repeats
    if not job.tasks:
        raise RematchError(
            "Give a task: --prompt with --verify, --from-redirect, or a name from `rematch tasks`."
        )
    clear_dead_runs(app)
    refuse_if_running(app, [each.id for each in job.tasks])
    caps = (
        f"{plural(most, 'rollout')}, {options.max_minutes:g} minutes and "
        f"{options.max_tokens:,} tokens"
    )
    return job, [
        *lines,
        f"The agent runs commands unattended, as you, in scratch clones. At most {caps}.",
    ]


def _prepare(app: App, task: SavedTask) -> PreparedTask:
    if is_excluded(task.top, app.policy.excluded_folders()):
        raise RematchError(
            f"{task.top} is under `exclude` in the policy, so rematch keeps out of it."
        )
    return PreparedTask(app, task)


def _describe(prepared: PreparedTask) -> Iterator[str]:
    task = prepared.task
    options = prepared.task.options
    host = " ".join(filter(None, (options.harness, options.provider, options.model)))
    yield f"Task {task.label}: {one_line(task.prompt, 600)}"
    yield f"  in {task.top} at {task.commit[:12]}, without uncommitted changes, on {host}"
    absent = [path for path, submodule in prepared.source.submodules.items() if submodule is None]
    if absent:
        yield f"  without the submodules that your checkout has not fetched: {', '.join(absent)}"
    if task.setup:
        yield f"  set up by: {task.setup}"
    yield f"  verified by {task.verifier}: {json.dumps(task.settings, ensure_ascii=False)}"
    protected = [*prepared.protected.programs, *task.protect]
    if prepared.protected.has_command:
        protected.append("tests and their settings")
    if protected:
        yield f"  put back before verifying (see --allow): {', '.join(protected)}"


def execute(app: App, job: Job, started: Callable[[str], None], echo: Callable[[str], None]) -> str:
    """Returns the run's id, which `started` also gets once others can see the run."""
    ensure_tables(app)
    store = app.store
    with supervised(app, job.options.max_minutes, job.options.max_tokens) as supervisor:
        run = supervisor.run
        session = job.tasks[-1].session
        with store.transaction():
            refuse_if_running(app, [task.id for task in job.tasks])
            tasks = json.dumps({task.id: task.label for task in job.tasks})
            store.put(
                "batch_runs",
                id=run,
                session=session,
                tasks=tasks,
                started=time.time(),
                state="running",
                tokens=0,
            )
        started(run)
        log = Log(app, run, session, echo)
        state = "failed"
        try:
            _work(app, job, supervisor, log)
            state = "done"
        except KeyboardInterrupt:
            state = "cancelled"
        except (RematchError, OSError) as error:
            state = error.state if isinstance(error, Stopped) else state
            log.result(str(error))
        finally:
            query = "UPDATE batch_runs SET state = ?, ended = ?, tokens = ? WHERE id = ?"
            store.execute(query, state, time.time(), supervisor.tokens, run)
            app.publish()
    return run


def _work(app: App, job: Job, supervisor: Supervisor, log: Log) -> None:
    def enter(task: SavedTask, name: str) -> tuple[TaskRun, Arms]:
        log.session = task.session
        prepared = PreparedTask(app, task)
        checkout = supervisor.scratch / name
        try:
            prepared.source.check_out(checkout)
        finally:
            supervisor.check()
        return TaskRun(app, prepared, supervisor, log), Arms(app, task, checkout)

    for kept, task in job.replays.items():
        # An earlier replay may have retired the copy.
        if due := next((due for due in due_replays(app) if due.kept.id == kept), None):
            try:
                replay(*enter(task, kept), due)
            except RematchError as error:
                if isinstance(error, Stopped) or job.task is None:
                    raise
                log.result(f"The replay for {due.kept.name} has to wait: {error}")
    if job.task:
        run_task(*enter(job.task, job.task.id))
