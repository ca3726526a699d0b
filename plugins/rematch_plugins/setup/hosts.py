"""Installing adapters, for `install`, `init` and `doctor`."""

import os
from collections.abc import Iterable
from pathlib import Path

from rematch_core.api import (
    CHECKUP,
    SHARED,
    App,
    Change,
    Checkup,
    Harness,
    Installer,
    Planner,
    RematchError,
    load_target,
    plural,
    run_setup,
    say,
)
from rematch_plugins.library.diffs import say_diff


def installable(app: App) -> list[str]:
    """The names of the adapters that do more than import history."""
    return [harness.name for harness in app.plugins.all(Harness) if harness.installer]


def installer_of(app: App, name: str) -> Installer:
    harness = app.plugins.get(Harness, name)
    if not harness.installer:
        raise RematchError(f"The {name} adapter only imports history; there is nothing to install.")
    installer: Installer = load_target(harness.installer)
    return installer


def planner_of(app: App, name: str) -> Planner | None:
    installer = installer_of(app, name)
    return installer if isinstance(installer, Planner) else None


def checkup_of(app: App, name: str) -> Checkup | None:
    for provider in app.plugins.providers(CHECKUP):
        if provider.name == name:
            return CHECKUP.load(provider)
    return None


def install_into(app: App, name: str) -> list[str]:
    installer = installer_of(app, name)
    run_setup(app)
    app.publish()
    lines = list(installer.install(app.root))
    app.publish()
    return lines


def say_changes(changes: Iterable[Change], *, diffs: bool) -> None:
    for change in changes:
        say(f"  {change.text}".replace(f" {Path.home()}{os.sep}", f" ~{os.sep}"))
        if diffs and change.diff:
            say_diff(change.diff, indent="    ")


def describe_copies(app: App) -> str:
    """The files that publishing adds to a host, beyond those of the adapter itself;
    empty if there are none.
    """
    states = app.library.entries() if app.root.database.exists() else []
    skills = sum(
        (state.branch, state.status, state.kind) == (SHARED, "kept", "skill") for state in states
    )
    agents = sum(bool(state.live and "agent" in state.live.parts) for state in states)
    copies = [
        plural(count, noun)
        for count, noun in ((skills, "kept shared skill"), (agents, "subagent"))
        if count
    ]
    if not copies:
        return ""
    return f"Keep copies of up to {' and '.join(copies)} in the host's own folders"
