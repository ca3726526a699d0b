from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

from typer import Argument, Context, Exit, Option

from rematch_core.api import (
    App,
    Change,
    Harness,
    HookMode,
    Json,
    Planner,
    RematchError,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson, DryRun
from rematch_plugins.setup.hosts import (
    describe_copies,
    install_into,
    installer_of,
    planner_of,
    say_changes,
)

#: Capabilities that a user sees, besides the hook modes that rest on the others.
_FEATURES = {
    "subagents": "subagents",
    "approval-dialog": "approval dialog",
    "shell-approval": "approval by `!rematch`",
    "tool": "read-only `rematch` tool",
}


def _hosts(ctx: Context) -> list[str]:
    return [harness.name for harness in ctx.obj.plugins.all(Harness) if harness.installer]


Name = Annotated[
    str, Argument(metavar="HARNESS", help="A host, such as claude-code.", autocompletion=_hosts)
]


class Shell(StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


def install(app: App, harness: Name, dry_run: DryRun = False) -> None:
    """Start tracing a host's sessions, and offering entries in them.

    Only rematch's own entries are changed.
    """
    if dry_run:
        changes = list(_planner(app, harness).plan_install(app.root))
        _show(changes, f"rematch is installed in {harness}, and up to date.", describe_copies(app))
        return
    for line in install_into(app, harness):
        say(line)
    if not app.policy.enabled:
        say("rematch is switched off. Run `rematch on` to start.")


def uninstall(
    app: App,
    harness: Annotated[
        str | None,
        Argument(metavar="[HARNESS]", help="By default, every host.", autocompletion=_hosts),
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Take rematch out of every host, or one. Your rules and traces stay."""
    if harness:
        _uninstall(app, harness, dry_run=dry_run)
        return
    names = [host.name for host in app.installed_harnesses()]
    if not names:
        say("rematch is not installed in any host.")
        return
    failed = False
    for name in names:
        say(name, "bold")
        try:
            _uninstall(app, name, dry_run=dry_run)
        except (RematchError, OSError) as error:
            app.warn(f"rematch is still in {name}: {error}")
            failed = True
    if not dry_run:
        say(f"Your rules and traces stay in {app.root.path}. Delete that folder to remove them.")
    if failed:
        raise Exit(1)


def _uninstall(app: App, name: str, *, dry_run: bool) -> None:
    absent = f"rematch was not installed in {name}."
    if dry_run:
        _show(_planner(app, name).plan_uninstall(app.root), absent)
    else:
        say("\n".join(installer_of(app, name).uninstall(app.root)) or absent)


def on(app: App) -> None:
    app.save_settings({key: value for key, value in app.settings.items() if key != "enabled"})
    say("rematch is on.")


def off(app: App) -> None:
    app.save_settings(app.settings | {"enabled": False})
    say("rematch is off: nothing is traced, offered or enforced. Run `rematch on` to start again.")


def completion(
    shell: Annotated[Shell, Argument(help="The shell to complete commands in.")],
) -> None:
    """Print the script that completes rematch's commands and options.

    \b
    bash:  echo 'eval "$(rematch completion bash)"' >> ~/.bashrc
    zsh:   echo 'eval "$(rematch completion zsh)"' >> ~/.zshrc
    fish:  rematch completion fish > ~/.config/fish/completions/rematch.fish
    """
    from typer.completion import get_completion_script  # type: ignore[attr-defined]

    say(
        get_completion_script(
            prog_name="rematch", complete_var="_REMATCH_COMPLETE", shell=shell.value
        )
    )


def _planner(app: App, name: str) -> Planner:
    if planner := planner_of(app, name):
        return planner
    raise RematchError(
        f"The {name} adapter cannot say what it would change. See its docs, or leave out --dry-run."
    )


def _show(changes: Iterable[Change], nothing: str, also: str = "") -> None:
    if not (changes := list(changes)):
        say(nothing)
        return
    say("This would:")
    say_changes(changes, diffs=True)
    if also:
        say(f"  {also}")
    say("Nothing was changed.")


def harnesses(
    app: App,
    markdown: Annotated[bool, Option("--markdown", help="Print a Markdown table.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the hosts, and what works in each, as their adapters declare it."""
    features = {harness.name: _features(app, harness) for harness in app.plugins.all(Harness)}
    installed = {harness.name for harness in app.installed_harnesses()}
    if as_json:
        say_json(
            [
                {"name": name, "installed": name in installed, "features": has}
                for name, has in features.items()
            ]
        )
        return
    header = ["", *features]
    names = next(iter(features.values()), ())
    rows = [[name, *("yes" if has[name] else "no" for has in features.values())] for name in names]
    if markdown:
        say("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]))
    else:
        rows.append(
            ["rematch is installed", *("yes" if name in installed else "no" for name in features)]
        )
        say_table(header, [[name.replace("`", ""), *cells] for name, *cells in rows])


def _features(app: App, harness: Harness) -> Json:
    runners = {provider.name for provider in app.plugins.providers("runner")}
    return {
        "live tracing, skills and fragments": bool(harness.live),
        "history import": bool(harness.history),
        "model runner": harness.name in runners,
        **{
            f"`{mode.name}` hooks": mode.needs <= harness.capabilities
            for mode in app.plugins.all(HookMode)
        },
        **{label: capability in harness.capabilities for capability, label in _FEATURES.items()},
    }
