import os
from typing import Annotated

from typer import Argument

from rematch_core.api import SHARED, App, RematchError, Run, plural, run_phases, say
from rematch_plugins.history.projects.step import move_entries
from rematch_plugins.kit.options import resolve_branch
from rematch_plugins.kit.terminal import repository_names


def join(
    app: App,
    old: Annotated[str, Argument(help="A repository, or a folder, which may be gone.")],
    into: Annotated[
        str | None, Argument(help="A repository or a folder. By default, this one.")
    ] = None,
) -> None:
    """Make two repositories one project: OLD's lessons, hooks and sessions go to INTO, and
    stay there.
    """
    run_phases(app, [], Run())  # a session that has only just run is not in the index yet
    source = _branch(app, old)
    target = _branch(app, into or os.getcwd())
    if SHARED in (source, target):
        raise RematchError("`shared` is no project. Use `rematch library move ID shared`.")
    names = repository_names({source, target})
    if source == target:
        say(f"They are one project already: {names[target]}.")
        return
    entries = plural(len(app.library.entries(source)), "entry", "entries")
    sessions = plural(len(app.sessions.of_branch(source)), "session")
    app.projects.join(source, target, "user")
    move_entries(app)
    say(f"Joined {names[source]} to {names[target]}, with {entries} and {sessions}.")


def _branch(app: App, text: str) -> str:
    folder = os.path.abspath(text)
    if os.sep in text and os.path.isdir(folder):
        return app.projects.locate(folder).branch
    gone = app.projects.find(folder).branch
    if not os.path.isdir(folder) and gone in app.library.branches():
        return gone
    return resolve_branch(app, text)
