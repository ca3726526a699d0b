"""The first release, installed from this repository's history, and upgraded in place."""

import subprocess

import pytest

from support.environments import use_inner_environment
from support.places import PROJECT

RELEASE = "87f0502"


def install_release(sandbox):
    use_inner_environment(sandbox)
    archive = sandbox.folder / "release.zip"
    # The sandbox's home does not know who owns the checkout.
    git = ["git", "-c", "safe.directory=*", "-C", PROJECT]
    command = [*git, "archive", "--prefix=rematch/", "-o", archive, RELEASE]
    if subprocess.run(command, env=sandbox.env, capture_output=True).returncode:
        pytest.skip(f"this checkout's history does not have the release {RELEASE}")
    _install(sandbox, archive)


def upgrade(sandbox):
    """Replace the package, and run nothing of rematch."""
    sandbox.settle()
    _install(sandbox, PROJECT)


def _install(sandbox, source):
    options = ["--quiet", "--no-deps", "--no-compile", "--force-reinstall"]
    command = [sandbox.python, "-m", "pip", "install", *options, source]
    done = subprocess.run(command, env=sandbox.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
