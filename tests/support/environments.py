"""Python environments for tests that install things."""

import site
import subprocess
import sys
import sysconfig
from pathlib import Path

#: pip with no index and no build environment: the backend is already in the outer environment. pip reads the
#: second variable backwards, as the value of its `build_isolation`.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_CACHE_DIR": "1"}


def program_in(environment, name):
    return Path(sysconfig.get_path("scripts", "venv", vars={"base": environment})) / name


def use_inner_environment(sandbox):
    """Make the sandbox run rematch in an empty environment that also sees this one, so that plugins can go in."""
    folder = sandbox.folder / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": folder}))
    lines = [f"import site; site.addsitedir({path!a})\n" for path in site.getsitepackages()]
    (packages / "zz_outer.pth").write_text("".join(lines))
    sandbox.python = str(program_in(folder, "python"))
    sandbox.env |= OFFLINE
