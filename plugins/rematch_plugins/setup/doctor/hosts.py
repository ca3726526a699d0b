"""Checks of one host: is rematch in place, and does its child answer?"""

from collections.abc import Iterator

from rematch_core.api import (
    App,
    Check,
    Policy,
    Tombstones,
)
from rematch_plugins.setup.doctor.core import guarded
from rematch_plugins.setup.doctor.events import check_events
from rematch_plugins.setup.hosts import checkup_of, planner_of


def check_host(
    app: App, name: str, policy: Policy | None, tombstones: Tombstones
) -> Iterator[Check]:
    """Nothing for a host that is neither here nor installed. It opens no database."""
    checkup = checkup_of(app, name)
    if not app.root.harness(name).exists():
        if checkup and checkup.is_present():
            yield Check(
                "install",
                "note",
                "rematch is not installed in this host.",
                f"rematch install {name}",
            )
        return
    checks = guarded(
        "install", _placement(app, name), f"Put that right, then run `rematch install {name}`."
    )
    if checkup is None:
        yield from [*checks, Check("events", "note", "This adapter has no checks of its own.")]
        return
    # A file that does not parse stops both kinds of check, and is one problem.
    own = guarded(
        "settings", checkup.checks(app.root), "Put that right, then run `rematch doctor` again."
    )
    checks += [check for check in own if check.text not in {earlier.text for earlier in checks}]
    version = checkup.version()
    broken = [check for check in (*checks, version) if check.state == "problem"]
    events = guarded("events", check_events(app, name, checkup, policy, tombstones, broken))
    if events[0].state == "ok" and version.state == "problem":
        version = version._replace(state="note", text=f"{version.text} Its events do arrive.")
    yield from [version, *checks, *events]


def _placement(app: App, name: str) -> Iterator[Check]:
    if planner := planner_of(app, name):
        if changes := [change.text for change in planner.plan_install(app.root)]:
            text = (
                f"The installation is incomplete or out of date. Still to do: {'; '.join(changes)}."
            )
            yield Check("install", "problem", text, f"rematch install {name}")
        else:
            yield Check("install", "ok", "rematch's entries are in the host's configuration.")
