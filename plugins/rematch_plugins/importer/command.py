from typing import Annotated

from typer import Option

from rematch_core.api import COUNTS, App, RematchError, run_phases, say, say_json
from rematch_plugins.kit.options import AsJson, HarnessName, HistoryPaths, SkipProfiles, finish, history_run
from rematch_plugins.kit.wording import describe_traces


def import_history(
    app: App,
    paths: HistoryPaths = None,
    history: Annotated[bool, Option("--history", help="Import session histories.")] = False,
    harness: HarnessName = None,
    skip_profiles: SkipProfiles = None,
    as_json: AsJson = False,
) -> None:
    """Import each host's session history, or the given files and folders, which are recognised by content."""
    if not history:
        raise RematchError("Say what to import: `rematch import --history [PATH...]`.")
    run = history_run(app, paths, harness, skip_profiles)
    tally = run_phases(app, ["import"], run).tally
    if as_json:
        say_json({name: tally[name] for name in ("sessions", *COUNTS, "skipped")})
    elif any(tally[name] for name in ("sessions", *COUNTS)):
        say(f"Imported {describe_traces(tally)}.")
    else:
        say("Nothing new to import.")
    finish(run)
