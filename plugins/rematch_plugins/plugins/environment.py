"""Changing the Python environment that rematch runs in."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import distribution, entry_points
from pathlib import Path

from rematch_core.api import App, Json, RematchError, python_command
from rematch_plugins.plugins.listing import CORE, describe_plugins

#: On the package index, this name is someone else's.
_STRANGER = "rematch"
#: By the file that marks a manager's environment: how to have that manager remember a plugin.
_MANAGERS = {
    "uv-receipt.toml": "`uv tool upgrade` removes plugins that uv was not given with `uv tool install --with`.",
    "pipx_metadata.json": "`pipx reinstall` removes plugins that were not added with `pipx inject`.",
}


def install_packages(packages: Sequence[str], *, editable: bool, upgrade: bool, dry_run: bool) -> None:
    for package in packages:
        _check(package, editable=editable)
    options = ["--upgrade"] * upgrade + ["--dry-run"] * dry_run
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
    found = next((row["distribution"] for row in rows if row["name"] == name), "") or next(
        (p.dist.name for p in entry_points(group="rematch") if p.dist and _canonical(p.dist.name) == wanted), ""
    )
    if not found:
        raise RematchError(f"No plugin or plugin package is named {name!r}. See `rematch plugins ls`.")
    if found == CORE:
        raise RematchError(f"{name} is part of rematch. To switch a plugin off, add it to disabled_plugins.")
    bundled = distribution(CORE).entry_points.select(group="rematch").names
    lost = [row for row in rows if row["distribution"] == found and row["name"] not in bundled]
    for harness in app.installed_harnesses():
        if any(f"{harness.noun} {harness.key}" in row["provides"] for row in lost):
            raise RematchError(
                f"rematch is still installed in that host. First run `rematch uninstall {harness.name}`."
            )
    return str(found)


def reload_plugins(app: App) -> list[Json]:
    """Bring sessions up to date with the environment, and describe the plugins that it has now."""
    done = subprocess.run([*python_command(f"{__package__}.survey"), str(app.root.path)], capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RematchError(f"pip succeeded, but rematch then failed to start ({cause}). Run `rematch doctor`.")
    # A plugin may print as it is imported.
    survey = json.loads(done.stdout[done.stdout.rindex(b'{"plugins"') :])
    for warning in survey["warnings"]:
        app.warn(warning)
    return list(survey["plugins"])


def manager_notes() -> list[str]:
    return [note for marker, note in _MANAGERS.items() if Path(sys.prefix, marker).exists()]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _check(package: str, *, editable: bool) -> None:
    named = re.fullmatch(r"\s*(\w[\w.-]*)\s*([\[(<>=!~;].*)?", package)
    if editable or not named:
        return
    if Path(named[1]).is_dir():
        raise RematchError(f"pip would look {named[1]} up on the package index. For the folder, write ./{package}.")
    if _canonical(named[1]) in (_STRANGER, CORE):
        raise RematchError(f"{named[1]} on the package index is not this program. Install from a folder or a git URL.")


def _constraints() -> list[str]:
    """A plugin's dependencies may not replace rematch, break it, or bring in the package that shares its name."""
    core = distribution(CORE)
    own = [requirement for requirement in core.requires or () if "extra ==" not in requirement]
    return [f"{_STRANGER}<0", f"{CORE}=={core.version}", *own]


def _pip(command: str, *arguments: str) -> None:
    pip = [*python_command("pip"), command, "--disable-pip-version-check", *arguments]
    if subprocess.run(pip).returncode:
        raise RematchError(f"pip could not {command} that in {sys.prefix}. Its reason is above.")
