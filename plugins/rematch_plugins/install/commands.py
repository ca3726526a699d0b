from typing import Annotated

from typer import Argument

from rematch_core.api import App, Harness, Installer, RematchError, load_target, run_setup, say

Name = Annotated[str, Argument(metavar="HARNESS", help="A host, such as claude-code.")]


def install(app: App, harness: Name) -> None:
    """Start tracing a host's sessions, and offering entries in them. Only rematch's own entries are changed."""
    installer = _installer(app, harness)
    run_setup(app)
    app.publish()
    for line in installer.install(app.root):
        say(line)
    app.publish()
    if not app.policy.enabled:
        say("rematch is switched off. Run `rematch on` to start.")


def uninstall(app: App, harness: Name) -> None:
    lines = list(_installer(app, harness).uninstall(app.root))
    say("\n".join(lines) or f"rematch was not installed in {harness}.")


def on(app: App) -> None:
    app.save_settings({key: value for key, value in app.settings.items() if key != "enabled"})
    say("rematch is on.")


def off(app: App) -> None:
    app.save_settings(app.settings | {"enabled": False})
    say("rematch is off: nothing is traced, offered or enforced. Run `rematch on` to start again.")


def _installer(app: App, name: str) -> Installer:
    harness = app.plugins.get(Harness, name)
    if not harness.installer:
        raise RematchError(f"The {name} adapter only imports history; there is nothing to install.")
    installer: Installer = load_target(harness.installer)
    return installer
