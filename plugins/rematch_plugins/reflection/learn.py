import sys

import typer

from rematch_core.api import ALL_PHASES, App, Router, run_phases, say, say_json
from rematch_plugins.kit.options import (
    AsJson,
    HarnessName,
    HistoryPaths,
    NoModel,
    SkipProfiles,
    finish,
    history_run,
)
from rematch_plugins.reflection.outcome import gather, show


def learn(
    app: App,
    paths: HistoryPaths = None,
    no_model: NoModel = False,
    harness: HarnessName = None,
    skip_profiles: SkipProfiles = None,
    as_json: AsJson = False,
) -> None:
    """Import the hosts' history, or the given files.

    Then reflect, count, and show what was learned.
    """
    run = history_run(app, paths, harness, skip_profiles)
    run.use_model = not no_model
    before = {state.id: state.status for state in app.library.entries()}
    run_phases(app, ["import"], run)
    if run.use_model and sys.stdin.isatty() and not as_json:
        with_prompts = [session for session in app.sessions.recent() if session.prompts]
        Router(app).ask_about_history(with_prompts, typer.confirm)
    run_phases(app, [phase for phase in ALL_PHASES if phase != "import"], run)
    outcome = gather(app, run, before)
    say_json(outcome) if as_json else show(outcome)
    if outcome["corrections_found"] and not as_json:
        say("\n`rematch review` lets you adopt the corrections that no entry holds yet.")
    finish(run)
