"""Options and arguments that several commands take."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rematch_core.api import App, Harness, RematchError, Run, Session, progress_bar, repository_name
from rematch_plugins.kit.terminal import repository_names


def _entry_names(ctx: typer.Context) -> list[str]:
    if not ctx.obj.root.database.exists():
        return []
    return sorted({state.name for state in ctx.obj.library.entries()})


#: Options and arguments that commands share, as annotations for typer.
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
NoModel = Annotated[
    bool, Option("--no-model", help="Call no model; only explicit rules become entries.")
]
EntryId = Annotated[
    str,
    Argument(
        metavar="ID",
        help="An entry's id or name, or the start of either.",
        autocompletion=_entry_names,
    ),
]
HarnessName = Annotated[
    str | None, Option("--harness", metavar="NAME", help="Only this host's history.")
]
HistoryPaths = Annotated[
    list[Path] | None, Argument(metavar="[PATH]...", help="History files or folders.")
]
SkipProfiles = Annotated[
    list[str] | None, Option("--skip-profile", metavar="NAME", help="Leave this profile out.")
]
BranchName = Annotated[
    str | None, Option("--branch", metavar="REPOSITORY", help="Its name, a folder, or `shared`.")
]


def history_run(
    app: App, paths: list[Path] | None, harness: str | None, skip_profiles: list[str] | None
) -> Run:
    """The `Run` that a command's options on history ask for."""
    if harness:
        app.plugins.get(Harness, harness)
    if paths and (installed := app.installed_harnesses()):
        from rematch_core.api import require_user

        # A transcript that an agent wrote would pass its words off as the user's.
        require_user(app, "learn PATH", installed)
    for path in paths or ():
        if not path.exists():
            raise RematchError(f"{path} does not exist.")
    options = {"skip_profiles": [*app.policy.skip_profiles, *(skip_profiles or ())]}
    return Run(
        history=True, paths=paths or (), harness=harness, options=options, progress=progress_bar
    )


def resolve_branch(app: App, text: str | None) -> str:
    """The branch that the user means by its name, its name without the hash, or a folder.

    By default, this folder's.
    """
    known = app.library.branches()
    if text is None:
        return app.projects.find(os.getcwd()).branch
    if text in known or text in app.projects.names.joins:
        return app.projects.names.current(text)
    found = [branch for branch in known if repository_name(branch) == text]
    if len(found) == 1:
        return found[0]
    if not found and os.path.isdir(text):
        return app.projects.find(os.path.abspath(text)).branch
    if found:
        raise RematchError(f"Several repositories are named {text!r}: {', '.join(found)}.")
    names = ", ".join(repository_names(known).values())
    raise RematchError(f"{text!r} is no repository or folder. The repositories are: {names}.")


def confirm(question: str, *, yes: bool) -> None:
    """Ask the user, unless `yes`, and stop if they say no."""
    if not yes and not sys.stdin.isatty():
        raise RematchError("There is no terminal to ask in. Pass --yes to go ahead.")
    if not yes:
        typer.confirm(question, abort=True)


def finish(run: Run) -> None:
    """A step that failed has already said why."""
    if run.failed:
        raise typer.Exit(1)


def find_session(app: App, text: str) -> Session:
    """The session that the user means by its key or id, or the start of either."""
    found = app.sessions.starting_with(text) if text else []
    found = [
        session for session in found if text in (session.key, session.key.partition("/")[2])
    ] or found
    if len(found) == 1:
        return found[0]
    if not found:
        raise RematchError(
            f"No stored session has the id {text!r}. "
            "`rematch library show` gives an entry's sessions."
        )
    raise RematchError(
        f"{text!r} could be {len(found)} sessions, such as {found[0].key}. Give more of the id."
    )
