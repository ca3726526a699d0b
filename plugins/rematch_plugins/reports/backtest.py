from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import SHARED, App, Entry, say, say_json
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.reports.backtest_searching import describe, run_search, search_for


def backtest(
    app: App,
    subject: Annotated[str, Argument(metavar="ID|PATH", help="An entry in the library, or an entry's folder.")],
    branch: BranchName = None,
    limit: Annotated[int, Option(min=0, help="How many calls to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show where in stored history an entry would have applied or fired, and how often you corrected those calls.

    An entry in the library is tried on its own branch, and a folder on all of them.
    """
    entry, home = _subject(app, subject)
    home = resolve_branch(app, branch) if branch else home
    search = search_for(app, entry)
    result = run_search(app, entry, search, home, limit)
    say_json(result) if as_json else say("\n".join(describe(result, search)))


def _subject(app: App, subject: str) -> tuple[Entry, str]:
    app.take_in_edits()
    known = any(subject in (state.id, state.name) for state in app.library.entries())
    if Path(subject).is_dir() and not known:
        return Entry.read(Path(subject)), SHARED
    state = app.library.find(subject)
    return app.library.content(state), state.branch
