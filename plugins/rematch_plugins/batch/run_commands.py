import sys
import time
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import App, RematchError, say, say_json, say_table
from rematch_plugins.batch import runs
from rematch_plugins.batch.markers import marker
from rematch_plugins.kit.options import AsJson

RunId = Annotated[str | None, Argument(metavar="[RUN]", help="A run's id; by default, the latest.")]
_CANCEL_SECONDS = 60
_FOLLOW_SECONDS = 0.5


def ls(app: App, as_json: AsJson = False) -> None:
    found = runs.all_runs(app)
    if as_json:
        say_json(found)
    elif found:
        rows = [
            [
                r["id"],
                _stamp(r["started"]),
                r["state"],
                f"{r['tokens']:,}",
                " ".join(r["tasks"].values()),
            ]
            for r in found
        ]
        say_table(["RUN", "STARTED", "STATE", "TOKENS", "TASKS"], rows)
    else:
        say("There has been no run. See `rematch run --help`.")


def status(app: App, run_id: RunId = None, as_json: AsJson = False) -> None:
    (say_json if as_json else runs.show)(runs.details(app, runs.find_run(app, run_id)))


def log(
    app: App,
    run_id: RunId = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Wait for the run to end.")] = False,
    as_json: AsJson = False,
) -> None:
    run = runs.find_run(app, run_id)
    shown = 0
    while True:
        lines = runs.log_of(app, run)
        if not as_json:
            for line in lines[shown:]:
                say(f"{_stamp(line['at'])}  {line['text']}")
        sys.stdout.flush()
        if not follow or run["state"] != "running":
            break
        time.sleep(_FOLLOW_SECONDS)
        run = runs.find_run(app, run["id"])
        shown = len(lines)
    if as_json:
        say_json(lines)


def cancel(app: App, run_id: RunId = None) -> None:
    from rematch_plugins.batch.supervisor import sweep_run

    running = [run for run in runs.all_runs(app) if run["state"] == "running"]
    run = running[0] if running and run_id is None else runs.find_run(app, run_id)
    if run["state"] != "running":
        raise RematchError(f"The run {run['id']} is not running: it is {run['state']}.")
    marker(app.root, run["id"], "cancel").touch()
    if not sweep_run(app, run["id"], _CANCEL_SECONDS):
        raise RematchError(
            f"The run {run['id']} has been told to stop, and has yet to. See `rematch runs status`."
        )
    runs.show(runs.details(app, runs.find_run(app, run["id"])))


def _stamp(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
