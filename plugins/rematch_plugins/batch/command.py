import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rematch_core.api import App, Json, printable, say, say_json
from rematch_plugins.batch import runs
from rematch_plugins.batch.define import define
from rematch_plugins.batch.detached import detach as start_detached
from rematch_plugins.batch.job import execute, plan
from rematch_plugins.batch.tasks import Options, save_task
from rematch_plugins.kit.options import AsJson, Yes, confirm

_PARTS = "prompt verify junit mistake verifier settings from_redirect commit setup protect allow"


def _option(metavar: str, text: str, default: str = "") -> Any:
    shown = f" [default: {Options.model_fields[default].default:,}]" if default else ""
    return Option(metavar=metavar, help=text + shown)


def run(
    app: App,
    task: Annotated[
        str | None, Argument(metavar="[TASK]", help="A saved task's name or id.")
    ] = None,
    prompt: Annotated[str | None, _option("TEXT", "What the agent is asked to do.")] = None,
    verify: Annotated[
        str | None, _option("COMMAND", "A shell line that exits with 0 if the task is done.")
    ] = None,
    junit: Annotated[
        str | None, _option("GLOB", "Judge by the JUnit report that the command writes.")
    ] = None,
    mistake: Annotated[
        str | None, _option("PATTERN", "Fail on this command, or this matcher in JSON.")
    ] = None,
    verifier: Annotated[str | None, _option("NAME", "Judge by this verifier plugin.")] = None,
    settings: Annotated[str | None, _option("JSON", "That plugin's settings.")] = None,
    from_redirect: Annotated[
        str | None, _option("ID", "Replay the prompt behind a redirect or an entry.")
    ] = None,
    commit: Annotated[str | None, _option("REF", "Start from this commit instead of HEAD.")] = None,
    setup: Annotated[
        str | None, _option("COMMAND", "Run this in each clone first, such as `npm ci`.")
    ] = None,
    protect: Annotated[
        list[str] | None, _option("GLOB", "Put these files back too before verifying.")
    ] = None,
    allow: Annotated[
        list[str] | None, _option("GLOB", "Let the agent change these protected files.")
    ] = None,
    save: Annotated[str | None, _option("NAME", "Give the task a name.")] = None,
    harness: Annotated[
        str | None, _option("NAME", "The host; by default, the one last used here.")
    ] = None,
    model: Annotated[str | None, _option("NAME", "The model, as that host names it.")] = None,
    editors: Annotated[
        int | None, _option("K", "Editors that each propose a candidate.", "editors")
    ] = None,
    repeats: Annotated[
        int | None, _option("N", "Rollouts for each arm, for a noisy task.", "repeats")
    ] = None,
    parallel: Annotated[int | None, _option("N", "Rollouts at once.", "parallel")] = None,
    timeout: Annotated[
        float | None, _option("SECONDS", "For each agent, and each command.", "timeout")
    ] = None,
    max_rollouts: Annotated[
        int | None, _option("N", "The run's cap on rollouts.", "max_rollouts")
    ] = None,
    max_minutes: Annotated[
        float | None, _option("N", "The run's cap on time.", "max_minutes")
    ] = None,
    max_tokens: Annotated[
        int | None, _option("N", "The run's cap on tokens.", "max_tokens")
    ] = None,
    detach: Annotated[
        bool, Option("--detach", help="Run in the background; see `rematch runs`.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the plan, and run and save nothing.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Run a task, stage a lesson that beats the reference, and keep it if it wins again
    on the next run.
    """
    given = {name: value for name, value in locals().items() if value is not None and value != []}
    parts: Json = {name: given[name] for name in _PARTS.split() if name in given}
    options: Json = {name: given[name] for name in Options.model_fields if name in given}
    saved = define(app, task, parts, options, save)
    job, description = plan(app, saved, saved.options if saved else Options().changed(options))
    if dry_run and as_json:
        say_json(job.model_dump())
    for line in description:
        (say if dry_run and not as_json else _tell)(line)
    if dry_run:
        return
    confirm("Start?", yes=yes)
    if job.task:
        save_task(app, job.task)
    if detach:
        run_id = start_detached(app, job)
    else:
        run_id = execute(app, job, lambda run: _tell(f"Run {run} started."), _tell)
    outcome = runs.details(app, runs.find_run(app, run_id))
    if as_json:
        say_json(outcome)
    elif detach:
        say(
            f"Run {run_id} started. See `rematch runs status`, "
            "`rematch runs log` and `rematch runs cancel`."
        )
    else:
        runs.show(outcome)
    if outcome["state"] not in ("running", "done"):
        raise typer.Exit(1)


def _tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
