from typing import Annotated

from typer import Argument, Option

from rematch_core.api import App, Json, Origin, one_line, repository_name, say, say_json, say_table
from rematch_plugins.batch.dead_runs import clear_dead_runs
from rematch_plugins.batch.runs import refuse_if_running
from rematch_plugins.batch.tasks import all_tasks, find_task, remove_task
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import day


def ls(app: App, as_json: AsJson = False) -> None:
    clear_dead_runs(app)
    states = app.library.entries()
    tasks: list[Json] = [
        {
            "id": task.id,
            **task.model_dump(),
            "entries": {s.name: s.status for s in states if s.made_from(Origin.RUN, task.id)},
        }
        for task in all_tasks(app)
    ]
    if as_json:
        say_json(tasks)
    elif tasks:
        rows = [
            [
                task["name"] or task["id"],
                repository_name(task["branch"]),
                task["commit"][:8],
                task["options"]["harness"],
                one_line(task["prompt"], 50),
                ", ".join(f"{name} ({status})" for name, status in task["entries"].items()),
            ]
            for task in tasks
        ]
        say_table(["TASK", "REPOSITORY", "COMMIT", "HARNESS", "PROMPT", "WINNERS"], rows)
    else:
        say("No task is saved. See `rematch run --help`.")


def rm(
    app: App, name: Annotated[str, Argument(metavar="TASK", help="A saved task's name or id.")]
) -> None:
    clear_dead_runs(app)
    task = find_task(app, name)
    refuse_if_running(app, [task.id])
    remove_task(app, task)
    say(f"Removed the task {task.label}. Entries that won it stay.")


def redirects(
    app: App,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    found: list[Json] = [
        {
            "id": r.record,
            "at": r.at,
            "branch": r.branch,
            "quote": app.traces.quote(r.session, r.record),
        }
        for r in app.redirects.all()[:limit]
    ]
    if as_json:
        say_json(found)
    elif found:
        rows = [
            [r["id"], day(r["at"]), repository_name(r["branch"]), one_line(r["quote"], 60)]
            for r in found
        ]
        say_table(["ID", "DAY", "REPOSITORY", "YOU SAID"], rows)
    else:
        say("No redirect has been found yet. `rematch learn` reads your history.")
