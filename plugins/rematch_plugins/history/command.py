from pathlib import Path
from typing import Annotated

from typer import Option

from rematch_core.api import COUNTS, App, RematchError, run_phases, say, say_json
from rematch_plugins.kit.options import (
    AsJson,
    BranchName,
    HarnessName,
    HistoryPaths,
    SkipProfiles,
    finish,
    history_run,
    resolve_branch,
)
from rematch_plugins.kit.providers import SKILL_IMPORTER
from rematch_plugins.kit.terminal import describe_traces


def import_history(
    app: App,
    paths: HistoryPaths = None,
    history: Annotated[bool, Option("--history", help="Import session histories.")] = False,
    harness: HarnessName = None,
    skip_profiles: SkipProfiles = None,
    forge: Annotated[
        Path | None, Option("--forge", metavar="DIR", help="Import a folder of skills, or one.")
    ] = None,
    branch: BranchName = None,
    yes: Annotated[
        bool, Option("--yes", "-y", help="With --forge: waive the findings and approve scripts.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Import each host's session history, or the given files and folders, which are recognised by
    content.

    With --forge, import skills instead, into this folder's branch. Their own files are never
    changed.
    """
    if forge and not (history or paths or harness or skip_profiles):
        from rematch_core.api import require_user

        require_user(app, "import --forge")
        importer = app.provide(SKILL_IMPORTER)
        importer(app, forge, resolve_branch(app, branch), as_json=as_json, yes=yes)
        return
    if forge or branch or not history:
        raise RematchError(
            "Say what to import: `rematch import --history [PATH...]` or "
            "`rematch import --forge DIR`."
        )
    run = history_run(app, paths, harness, skip_profiles)
    tally = run_phases(app, ["import"], run).tally
    if as_json:
        say_json({name: tally[name] for name in ("sessions", *COUNTS, "skipped")})
    elif any(tally[name] for name in ("sessions", *COUNTS)):
        say(f"Imported {describe_traces(tally)}.")
    else:
        say("Nothing new to import.")
    finish(run)
