"""A sandbox's environment: nothing of the user's, and no agent on the PATH."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

#: The only programs on the sandbox's PATH, besides those that a test adds.
TOOLS = """awk basename bash cat chmod cp cut dirname env false find git grep head ls mkdir mv
printf ps rm sed seq sh sleep sort tail tee touch tr true uname wc which xargs"""
_WINDOWS_NEEDS = (
    "COMSPEC",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "WINDIR",
)


def cleared_environment(home: Path, programs: Path, scratch: Path) -> dict[str, str]:
    """The variables, with the ordinary tools reachable through the folder `programs`."""
    env = {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PATH": str(programs),
        "SHELL": str(programs / "bash"),
        "TMPDIR": str(scratch),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "CLAUDE_CODE_MANAGED_SETTINGS_PATH": str(home / "managed"),
    }
    if os.name == "nt":
        # A linked program would not find its DLLs, so Git for Windows' own folders go on the PATH
        # instead.
        folders = [
            programs,
            _git_folder() / "cmd",
            _git_folder() / "usr/bin",
            Path(os.environ["COMSPEC"]).parent,
        ]
        env |= {name: os.environ[name] for name in _WINDOWS_NEEDS if name in os.environ}
        env |= {
            "APPDATA": str(home / "AppData/Roaming"),
            "LOCALAPPDATA": str(home / "AppData/Local"),
        }
        return env | {
            "PATH": os.pathsep.join(map(str, folders)),
            "TEMP": str(scratch),
            "TMP": str(scratch),
        }
    for tool in TOOLS.split():
        if found := shutil.which(tool):
            (programs / tool).symlink_to(found)
    return env


@cache
def _git_folder() -> Path:
    """Git's helper programs are in `mingw64/libexec/git-core` below it."""
    return Path(os.fsdecode(subprocess.check_output(["git", "--exec-path"]).strip())).parents[2]
