"""Changing the Python environment that rematch runs in."""

import json
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import Distribution, distribution, entry_points
from pathlib import Path

from rematch_core.api import AddedPlugins, App, Json, LintRule, RematchError, python_command

CORE = "rematch-core"

#: On the package index, this name is someone else's.
_STRANGER = "rematch"


def describe_plugins(app: App) -> list[Json]:
    names: dict[int, tuple[str, str]] = {}
    origins: dict[tuple[str, str], tuple[str, str]] = {}
    for point in entry_points(group="rematch"):
        # each look-up parses the whole metadata file
        if point.dist and id(point.dist) not in names:
            names[id(point.dist)] = (point.dist.name, point.dist.version)
        # An adapter that is installed by itself hides its bundled copy.
        if origins.get((point.name, point.value), (CORE,))[0] == CORE:
            origins[point.name, point.value] = names.get(id(point.dist), ("", ""))
    return [
        {
            "name": name,
            "distribution": origins[name, info.entry_point.value][0],
            "version": origins[name, info.entry_point.value][1],
            "provides": [f"{declaration.noun} {declaration.key}" for declaration in info.provides],
            "state": info.state,
        }
        for name, info in sorted(app.plugins.found.items())
    ]


def install_packages(
    packages: Sequence[str], *, editable: bool, upgrade: bool, dry_run: bool
) -> None:
    for package in packages:
        _check(package, editable=editable)
    options = []
    if upgrade:
        options.append("--upgrade")
    if dry_run:
        options.append("--dry-run")
    wanted = [f"--editable={package}" for package in packages] if editable else ["--", *packages]
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(_constraints()), encoding="utf-8")
        _pip("install", f"--constraint={constraints}", *options, *wanted)


def uninstall_packages(names: Sequence[str]) -> None:
    _pip("uninstall", "--yes", "--", *names)


def distribution_of(app: App, name: str) -> str:
    """The distribution that `name`, its own or a plugin's, stands for, if it is safe to remove."""
    rows = describe_plugins(app)
    wanted = _canonical(name)
    found = next((row["distribution"] for row in rows if row["name"] == name), "")
    if not found:
        packages = (point.dist.name for point in entry_points(group="rematch") if point.dist)
        found = next((package for package in packages if _canonical(package) == wanted), "")
    found = found or _kept_distribution(app, name)
    if not found:
        raise RematchError(
            f"No plugin or plugin package is named {name!r}. See `rematch plugins ls`."
        )
    if found == CORE:
        raise RematchError(
            f"{name} is part of rematch. To switch a plugin off, add it to disabled_plugins."
        )
    bundled = distribution(CORE).entry_points.select(group="rematch").names
    lost = [row for row in rows if row["distribution"] == found and row["name"] not in bundled]
    for harness in app.installed_harnesses():
        if any(f"{harness.noun} {harness.key}" in row["provides"] for row in lost):
            raise RematchError(
                "rematch is still installed in that host. "
                f"First run `rematch uninstall {harness.name}`."
            )
    return str(found)


def reload_plugins(app: App) -> list[Json]:
    """Bring sessions up to date with the environment, and describe the plugins that it has now."""
    done = subprocess.run(
        [*python_command(f"{__package__}.survey"), str(app.root.path)], capture_output=True
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RematchError(
            f"pip succeeded, but rematch then failed to start ({cause}). Run `rematch doctor`."
        )
    # A plugin may print as it is imported.
    survey = json.loads(done.stdout[done.stdout.rindex(b'{"plugins"') :])
    for warning in survey["warnings"]:
        app.warn(warning)
    return list(survey["plugins"])


def installed_packages() -> dict[str, int]:
    """Each package, with the time at which it was installed."""
    records = Path(sysconfig.get_path("purelib")).glob("*.dist-info/RECORD")
    return {str(record.parent): record.stat().st_mtime_ns for record in records}


def keep_copies(app: App, before: Mapping[str, int], plugins: Sequence[Json]) -> None:
    """Of each package that pip has written since `before`.

    `plugins` describes the plugins that there are now.
    """
    added = AddedPlugins(app.root)
    prefix = f"{LintRule.noun} "
    for folder, written in installed_packages().items():
        if before.get(folder) == written:
            continue
        package = Distribution.at(folder)
        rules = {
            row["name"]: [
                item.removeprefix(prefix) for item in row["provides"] if item.startswith(prefix)
            ]
            for row in plugins
            if row["distribution"] == package.name
        }
        added.keep(package, rules)


def _kept_distribution(app: App, name: str) -> str:
    """A plugin that could not be put back is known only by its copy."""
    for package in AddedPlugins(app.root).packages():
        if name in package.plugins or (
            package.plugins and _canonical(package.name) == _canonical(name)
        ):
            return package.name
    return ""


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _check(package: str, *, editable: bool) -> None:
    named = re.fullmatch(r"\s*(\w[\w.-]*)\s*([\[(<>=!~;].*)?", package)
    if editable or not named:
        return
    if Path(named[1]).is_dir():
        raise RematchError(
            f"pip would look {named[1]} up on the package index. For the folder, write ./{package}."
        )
    if _canonical(named[1]) in (_STRANGER, CORE):
        raise RematchError(
            f"{named[1]} on the package index is not this program. "
            "Install from a folder or a git URL."
        )


def _constraints() -> list[str]:
    """A plugin's dependencies may not replace rematch, break it, or bring in the package that
    shares its name.
    """
    core = distribution(CORE)
    own = [requirement for requirement in core.requires or () if "extra ==" not in requirement]
    return [f"{_STRANGER}<0", f"{CORE}=={core.version}", *own]


def _pip(command: str, *arguments: str) -> None:
    pip = [*python_command("pip"), command, "--disable-pip-version-check", *arguments]
    if subprocess.run(pip).returncode:
        raise RematchError(f"pip could not {command} that in {sys.prefix}. Its reason is above.")
