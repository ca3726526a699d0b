"""Where tests find things that are not in the project."""

import os
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared"
#: Each host is in a folder of its own under this one. `nox -s hosts` installs them and sets the
#: variable.
HOSTS = os.environ.get("REMATCH_TEST_HOSTS")

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the data folder ../shared is not here"
)


def host_programs(name):
    """The folder with a host's pinned programs."""
    if not HOSTS:
        pytest.skip("the real hosts are run by `nox -s hosts`")
    return Path(HOSTS) / name / "node_modules" / ".bin"


posix_only = pytest.mark.skipif(
    os.name != "posix", reason="it needs POSIX file modes, signals or a POSIX shell"
)
