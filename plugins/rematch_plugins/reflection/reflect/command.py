from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import App, Run, plural, progress_bar, run_phases, say
from rematch_plugins.kit.options import NoModel, find_session, finish
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.reflection.reflect.calls import RETRY


def reflect(
    app: App,
    session: Annotated[str | None, Argument(help="A session's id, or the start of it.")] = None,
    pending: Annotated[
        bool, Option("--pending", help="Every session that waits. This is the default.")
    ] = False,
    retry: Annotated[
        bool, Option("--retry", help="Try sessions whose model calls failed again, now.")
    ] = False,
    no_model: NoModel = False,
) -> None:
    """Look for lessons now.

    The worker does the same by itself after a correction, and when a session ends.
    """
    before = {state.id for state in app.library.entries()}
    run_phases(app, ["import"], Run())
    keys = [find_session(app, session).key] if session else []
    run = Run(sessions=keys, use_model=not no_model, options={RETRY: retry}, progress=progress_bar)
    run_phases(app, ["reflect"], run)
    new = [state for state in app.library.entries() if state.id not in before]
    say(
        f"Flagged {plural(run.tally['flagged'], 'new prompt')}, "
        f"and staged {plural(len(new), 'entry', 'entries')}."
    )
    for state in new:
        say(describe_standing(state))
    for note in run.notes:
        say(note)
    finish(run)
    if run.tally["model_failures"]:
        raise Exit(1)
