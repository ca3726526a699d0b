"""The commands that list, install, remove and test plugins."""

import subprocess
import sys
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import (
    AddedPlugins,
    App,
    RematchError,
    python_command,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson, DryRun
from rematch_plugins.kit.terminal import clipped
from rematch_plugins.setup.packages import environment
from rematch_plugins.setup.packages.environment import describe_plugins

_COLUMNS = ("name", "distribution", "version")
_LONGEST = 1000


def ls(app: App, as_json: AsJson = False) -> None:
    """List the plugins. `rematch config set disabled_plugins NAME` switches one off."""
    rows = describe_plugins(app)
    if as_json:
        say_json(rows)
        return
    used = sum(max(len(key), *(len(row[key]) for row in rows)) + 2 for key in _COLUMNS)
    cells = [
        [
            *(row[key] for key in _COLUMNS),
            clipped(", ".join(row["provides"]), used, _LONGEST) or row["state"],
        ]
        for row in rows
    ]
    say_table([*map(str.upper, _COLUMNS), "PROVIDES"], cells)


def install(
    app: App,
    packages: Annotated[
        list[str], Argument(metavar="PACKAGE...", help="A ./folder, wheel, git URL or name.")
    ],
    editable: Annotated[
        bool, Option("--editable", "-e", help="Run a folder's code from where it is.")
    ] = False,
    upgrade: Annotated[bool, Option("--upgrade", "-U", help="Take the newest version.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Install plugins into rematch's own environment, with pip.

    A plugin's code runs with all your rights.
    """
    before = describe_plugins(app)
    packages_before = environment.installed_packages()
    environment.install_packages(packages, editable=editable, upgrade=upgrade, dry_run=dry_run)
    if dry_run:
        return
    plugins = environment.reload_plugins(app)
    environment.keep_copies(app, packages_before, plugins)
    new = [row for row in plugins if row not in before]
    for row in new:
        say(f"{row['name']} {row['version']}: {', '.join(row['provides']) or row['state']}")
    if not new:
        say("No plugin is new. See `rematch plugins ls`.")
    if any(row["state"] not in ("active", "disabled") for row in new):
        raise Exit(1)


def uninstall(
    app: App,
    names: Annotated[list[str], Argument(metavar="NAME...", help="A plugin, or its distribution.")],
    dry_run: DryRun = False,
) -> None:
    """Remove plugins' packages from rematch's environment. Your entries stay."""
    distributions = sorted({environment.distribution_of(app, name) for name in names})
    if dry_run:
        say(f"Would remove {', '.join(distributions)} from {sys.prefix}.")
        return
    for name in distributions:
        AddedPlugins(app.root).drop(name)
    environment.uninstall_packages(distributions)
    environment.reload_plugins(app)


def run_tests(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[FOLDER]", help="By default, this one.")
    ] = None,
) -> None:
    """Run an installed plugin's tests in rematch's own environment.

    Options after `--` go to pytest.
    """
    if not find_spec("pytest"):
        raise RematchError(
            "pytest is not in rematch's environment. Run `rematch plugins install pytest`."
        )
    raise Exit(subprocess.run([*python_command("pytest"), *(arguments or ())]).returncode)
