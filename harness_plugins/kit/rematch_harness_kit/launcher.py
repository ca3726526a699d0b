"""The stable program that a host's configuration names.

Hosts neither restart a dead child nor keep quiet about a missing one, and some ask for trust again
when a command line changes. So they call this script. It restarts Python, and stands in for it when
the environment is gone.
"""

import os
import re
import shlex
from pathlib import Path

from rematch_core import api
from rematch_core.api import Root, write_atomic

#: The first argument of the long-lived child. With any other, the process handles one event and
#: exits.
SERVE = "serve"

_SCRIPT = """#!/bin/sh
# Written by `rematch install`. It always exits 0: hosts read other codes as an error, or as "block the call".
exec 3<&0 2>/dev/null
{shortcut}for attempt in 1 2 3; do
    {command} "$@" <&3 3<&- &
    child=$!
    trap 'kill -9 $child; exit 0' HUP INT TERM
    wait $child && exit 0
    trap - HUP INT TERM
    [ "$1" = {serve} ] || exit 0
done
{stand_in}
exit 0
"""  # noqa: E501

# cmd reads its scripts in the OEM code page, in which a home such as José's would be lost. chcp
# would use up the event on stdin, and by its bare name would be looked for in the current folder.
_CMD_SCRIPT = """@"%SystemRoot%\\System32\\chcp.com" 65001 <nul >nul
@{command} %* 2>nul
@exit /b 0
"""


def launcher_path(root: Root, harness: str) -> Path:
    """Where a harness's launcher script is."""
    return root.harness(harness) / ("launch.cmd" if os.name == "nt" else "launch")


def write_launcher(root: Root, harness: str, stand_in: str = "", shortcut: str = "") -> Path:
    """`stand_in` is shell code that answers the host when Python cannot.

    `shortcut` is a command that is tried first, with the same arguments. Windows does without both.
    """
    # Looked up here: it brings in `subprocess`, and the session child imports this module.
    command = [*api.python_command("rematch_core.session"), str(root.path), harness]
    if os.name == "nt":
        line = " ".join(map(_quoted_for_cmd, command))
        script = _CMD_SCRIPT.format(command=line).replace("\n", "\r\n")
    else:
        first = f'{shortcut} "$@" && exit 0\n' if shortcut else ""
        script = _SCRIPT.format(
            command=shlex.join(command), serve=SERVE, stand_in=stand_in, shortcut=first
        )
    path = launcher_path(root, harness)
    write_atomic(path, script, 0o700)
    return path


def _quoted_for_cmd(word: str) -> str:
    """A path needs quotes even if it has no space, since `&` would end the command."""
    if re.fullmatch(r"[\w.-]+", word):
        return word
    return '"' + word.replace("%", "%%") + '"'


def interpreter_of(launcher: Path) -> str:
    """The Python that a launcher starts; empty if the file is not one."""
    text = launcher.read_text(encoding="utf-8", errors="replace")
    line = re.search(r"^[ @]+(.*) -m rematch_core\.session ", text, re.MULTILINE)
    if not line:
        return ""
    return shlex.split(line[1], posix=os.name != "nt")[0].strip('"').replace("%%", "%")


def shim_is_current(root: Root, harness: str, source: Path, name: str) -> bool:
    """Whether the launcher is there, and the shim `name` was written from this `source`."""
    shim = root.harness(harness) / name
    written = shim.read_text(encoding="utf-8", errors="replace") if shim.exists() else ""
    return launcher_path(root, harness).exists() and written.endswith(
        source.read_text(encoding="utf-8")
    )


def shell_line(launcher: Path, *arguments: str) -> str:
    """For a host that runs hooks through a shell. A launcher that has been deleted is no error."""
    return f"{shlex.join([launcher.as_posix(), *arguments])} 2>/dev/null || true"


def powershell_line(launcher: Path, *arguments: str) -> str:
    """The same for PowerShell. The arguments must be plain words."""
    # PowerShell takes typographic apostrophes for quotes too.
    path = re.sub("['‘’‚‛]", r"\g<0>\g<0>", str(launcher))
    return f"if (Test-Path -LiteralPath '{path}') {{ & '{path}' {' '.join(arguments)} }}; exit 0"
