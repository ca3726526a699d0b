from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from typer import Argument, Context

from rematch_core.api import App, Change, Harness, Planner, RematchError, say
from rematch_plugins.kit.options import DryRun
from rematch_plugins.setup.hosts import describe_copies, install_into, installer_of, planner_of, say_changes


def _hosts(ctx: Context) -> list[str]:
    return [harness.name for harness in ctx.obj.plugins.all(Harness) if harness.installer]


Name = Annotated[str, Argument(metavar="HARNESS", help="A host, such as claude-code.", autocompletion=_hosts)]


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def install(app: App, harness: Name, dry_run: DryRun = False) -> None:
    """Start tracing a host's sessions, and offering entries in them. Only rematch's own entries are changed."""
    if dry_run:
        changes = list(_planner(app, harness).plan_install(app.root))
        _show(changes, f"rematch is installed in {harness}, and up to date.", describe_copies(app))
        return
    for line in install_into(app, harness):
        say(line)
    if not app.policy.enabled:
        say("rematch is switched off. Run `rematch on` to start.")


def uninstall(app: App, harness: Name, dry_run: DryRun = False) -> None:
    absent = f"rematch was not installed in {harness}."
    if dry_run:
        _show(_planner(app, harness).plan_uninstall(app.root), absent)
    else:
        say("\n".join(installer_of(app, harness).uninstall(app.root)) or absent)


def on(app: App) -> None:
    app.save_settings({key: value for key, value in app.settings.items() if key != "enabled"})
    say("rematch is on.")


def off(app: App) -> None:
    app.save_settings(app.settings | {"enabled": False})
    say("rematch is off: nothing is traced, offered or enforced. Run `rematch on` to start again.")


def completion(shell: Annotated[Shell, Argument(help="The shell to complete commands in.")]) -> None:
    """Print the script that completes rematch's commands and options.

    \b
    bash:  echo 'eval "$(rematch completion bash)"' >> ~/.bashrc
    zsh:   echo 'eval "$(rematch completion zsh)"' >> ~/.zshrc
    fish:  rematch completion fish > ~/.config/fish/completions/rematch.fish
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    say(get_completion_script(prog_name="rematch", complete_var="_REMATCH_COMPLETE", shell=shell.value))


def _planner(app: App, name: str) -> Planner:
    if planner := planner_of(app, name):
        return planner
    raise RematchError(f"The {name} adapter cannot say what it would change. See its docs, or leave out --dry-run.")


def _show(changes: Iterable[Change], nothing: str, also: str = "") -> None:
    if not (changes := list(changes)):
        say(nothing)
        return
    say("This would:")
    say_changes(changes, diffs=True)
    say(f"  {also}\n" * bool(also) + "Nothing was changed.")
