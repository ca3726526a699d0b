from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import App, RematchError, ShipOrder, load_target, require_user, say
from rematch_plugins.kit.options import Yes
from rematch_plugins.sharing.ship.command_sending import send


def ship(
    app: App,
    names: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The entries to ship.")] = None,
    scope: Annotated[str, Option(metavar="NAME", help="`team`, `fork`, or a plugin's target.")] = "team",
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be shipped, and change nothing.")] = False,
    push: Annotated[bool, Option("--push", help="Push the branch.")] = False,
    pr: Annotated[bool, Option("--pr", help="Push it, and open a pull request with gh.")] = False,
    repo: Annotated[Path | None, Option(metavar="DIR", help="The repository, if not this folder's.")] = None,
    remote: Annotated[str, Option(metavar="NAME", help="The remote, if not origin.")] = "",
    base: Annotated[str, Option(metavar="BRANCH", help="The branch to start from, if not the remote's default.")] = "",
    harnesses: Annotated[list[str] | None, Option("--harness", metavar="NAME", help="A host of the team's.")] = None,
    as_me: Annotated[bool, Option("--as-me", help="Commit under your git identity, not anonymously.")] = False,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the scope.")] = None,
    yes: Yes = False,
) -> None:
    """Make a git branch with an entry and its counters. Your checkout, index and stash are not touched.

    With no ID, it takes the entries here that have matched in two or more repositories.
    """
    if push or pr:
        require_user(app, "ship --push")
    for name in harnesses or ():
        app.plugins.choose("team-layout", name)
    template = ShipOrder(
        id="",
        revision="",
        evidence="",
        folder=(repo or Path()).absolute(),
        dry_run=dry_run,
        push=push or pr,
        pr=pr,
        remote=remote,
        base=base,
        as_me=as_me,
        layouts={provider.name: load_target(provider.target) for provider in app.plugins.providers("team-layout")},
        harnesses=harnesses or (),
        settings={key: value for key, _, value in (setting.partition("=") for setting in settings or ())},
    )
    failed = False
    for state, outcome in send(app, names or [], scope, template, repo_named=repo is not None, yes=yes):
        if isinstance(outcome, RematchError):
            app.warn(str(outcome))
            failed = True
        else:
            say(f"{state.name} {'would go to' if dry_run and outcome.files else 'is on'} {outcome.destination}")
            for line in (*outcome.files, *outcome.notes):
                say(f"  {line}".rstrip())
    if failed:
        raise Exit(1)
