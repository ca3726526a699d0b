"""Installing as users do, outside the checkout.

These tests need the package index: `nox -s routes`.
"""

import os
import shutil
import subprocess
import sys

import pytest

from support.places import PROJECT

#: How the installers reach the index. Nothing else of the user's environment is passed on.
INDEX_SETTINGS = {
    name: os.environ[name]
    for name in (
        *(
            "PIP_INDEX_URL",
            "PIP_EXTRA_INDEX_URL",
            "PIP_FIND_LINKS",
            "PIP_CERT",
            "PIP_DEFAULT_TIMEOUT",
        ),
        *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS", "UV_HTTP_TIMEOUT"),
        *("SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy"),
    )
    if name in os.environ
}


@pytest.fixture
def run(sandbox, tmp_path_factory):
    """Runs any program in the sandbox, and returns what it printed."""
    cache = tmp_path_factory.getbasetemp() / "cache"
    env = sandbox.env | INDEX_SETTINGS
    env |= {
        "PIP_CACHE_DIR": str(cache / "pip"),
        "PIP_COMPILE": "0",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    env |= {
        "UV_CACHE_DIR": str(cache / "uv"),
        "UV_PYTHON": sys._base_executable,
        "UV_PYTHON_DOWNLOADS": "never",
        "MACOSX_DEPLOYMENT_TARGET": "13.0",
    }
    # On Windows, these two would ask the system for the real user's folders.
    env |= {"PIPX_HOME": str(sandbox.folder / "pipx"), "UV_TOOL_DIR": str(sandbox.folder / "uv")}
    env |= dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"), str(sandbox.folder / "commands"))

    def run(*command, status=0):
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 600}
        done = subprocess.run(list(map(str, command)), cwd=sandbox.home, env=env, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture
def source(sandbox):
    """A copy of the working tree, as a git repository."""
    folder = sandbox.folder / "source"
    shutil.copytree(
        PROJECT,
        folder,
        ignore=shutil.ignore_patterns(".git", ".nox", ".venv", ".*_cache", "__pycache__"),
    )
    sandbox.git(folder, "init", "-q")
    sandbox.git(folder, "add", "-A")
    sandbox.git(folder, "commit", "-q", "-m", "Copy")
    return folder
