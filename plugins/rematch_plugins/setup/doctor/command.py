from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import typer
from typer import Option

from rematch_core.api import (
    REPAIR,
    App,
    Check,
    Tombstones,
    check_state,
    plural,
    progress_bar,
    repair,
    require_user,
    say,
    say_json,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import say_wrapped
from rematch_plugins.setup.doctor.core import check_plugins, check_policy, guarded
from rematch_plugins.setup.doctor.hosts import check_host
from rematch_plugins.setup.hosts import installable

_OWN = "rematch"
_COLOURS = {"ok": "", "note": "yellow", "problem": "red"}


def doctor(
    app: App,
    repairing: Annotated[
        bool, Option("--repair", help="Rebuild what is derived, and salvage a damaged database.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check that each host's events arrive and that rematch is sound.

    It exits 1 if there is a problem.
    """
    settings = guarded("policy", check_policy(app))
    has_policy = settings[0].state == "ok"
    done = []
    if repairing:
        require_user(app, "doctor --repair")
        if has_policy:
            done = repair(app, progress_bar)
        else:
            done = ["Nothing was repaired: correct the settings first."]
        if not as_json:
            say("\n".join([*done, ""]))
    found = _examine(app, settings, has_policy=has_policy)
    problems = sum(check.state == "problem" for checks in found.values() for check in checks)
    if as_json:
        rows = [
            {"subject": subject, **check._asdict()}
            for subject, checks in found.items()
            for check in checks
        ]
        say_json({"ok": not problems, "checks": rows} | ({"repaired": done} if repairing else {}))
    else:
        _show(found)
        say(f"{plural(problems, 'problem')} found." if problems else "No problem found.", "bold")
    raise typer.Exit(bool(problems))


def _examine(app: App, settings: list[Check], *, has_policy: bool) -> dict[str, list[Check]]:
    names = installable(app)
    with progress_bar("Checking", len(names) + 1) as advance:
        # The plugins are imported while SQLite checks its file.
        state_checks = check_state(app)
        plugins = guarded("plugins", check_plugins(app))
        state = guarded("database", state_checks, REPAIR)
        own = [*settings, *plugins, *state]
        readable = state[0].state == "ok" and app.root.database.exists()
        if readable and has_policy:
            own += guarded("sections", _sections(app))
        tombstones = app.sessions.tombstones if readable else Tombstones(frozenset(), {})
        advance(1)

        def examine_host(name: str) -> list[Check]:
            checks = guarded(
                "adapter", check_host(app, name, app.policy if has_policy else None, tombstones)
            )
            advance(1)
            return checks

        # Most of the time goes on waiting for the hosts' programs to start.
        with ThreadPoolExecutor() as pool:
            hosts = dict(zip(names, pool.map(examine_host, names), strict=True))
    return {_OWN: [*own, *_without_adapter(app, names)]} | {
        name: checks for name, checks in hosts.items() if checks
    }


def _sections(app: App) -> Iterator[Check]:
    """A plugin's item is a problem if its data has a `fix`, and a note if it has a `next`."""
    for item in app.sections("doctor"):
        data = item.data if isinstance(item.data, dict) else {}
        name = item.key or "plugins"
        if data.get("fix"):
            yield Check(name, "problem", item.text, data["fix"])
        elif data.get("next"):
            yield Check(name, "note", item.text, data["next"])
        else:
            yield Check(name, "ok", item.text)


def _without_adapter(app: App, names: list[str]) -> Iterator[Check]:
    installed = [
        folder.name for folder in sorted(app.root.harness("").glob("*")) if folder.is_dir()
    ]
    if not installed:
        yield Check(
            "install",
            "note",
            "rematch is not installed in any host, so no events arrive.",
            "rematch init",
        )
    for name in (name for name in installed if name not in names):
        text = (
            f"rematch is installed in {name}, but that adapter is disabled, broken or gone, "
            "so no events arrive."
        )
        yield Check(
            "install",
            "problem",
            text,
            "Enable or reinstall the adapter; `rematch plugins ls` shows its state.",
        )


def _show(found: dict[str, list[Check]]) -> None:
    for subject, checks in found.items():
        say(subject, "bold")
        for check in checks:
            say_wrapped(f"  {check.state:<9}", check.text, _COLOURS[check.state])
            if check.fix:
                say(f"{'':11}{'Fix' if check.state == 'problem' else 'Next'}: {check.fix}")
        say()
