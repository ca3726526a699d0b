"""The files that make launchd or systemd run `rematch profile sync`.

Neither is called: the user switches them on.
"""

import hashlib
import os
import plistlib
import shlex
from dataclasses import dataclass
from pathlib import Path

from rematch_core.api import Root, python_command

_TIMEOUT_MINUTES = 15


@dataclass(frozen=True)
class Schedule:
    files: dict[Path, bytes]
    #: Shell commands.
    enable: str
    disable: str


def launchd(root: Root, minutes: int = 30) -> Schedule:
    label = _name(root)
    path = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"
    job = {
        "Label": label,
        "ProgramArguments": _command(),
        "EnvironmentVariables": _environment(root),
        "StartInterval": minutes * 60,
        "RunAtLoad": True,
        "ProcessType": "Background",
    }
    enable = f'launchctl bootstrap "gui/$(id -u)" {shlex.quote(str(path))}'
    return Schedule(
        {path: plistlib.dumps(job)}, enable, f'launchctl bootout "gui/$(id -u)/{label}"'
    )


def systemd(root: Root, minutes: int = 30) -> Schedule:
    name = _name(root)
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    service = f"""[Unit]
Description=Sync the rematch profile

[Service]
Type=oneshot
Environment={" ".join(_quote(f"{key}={value}") for key, value in _environment(root).items())}
ExecStart={" ".join(map(_quote, _command()))}
TimeoutStartSec={_TIMEOUT_MINUTES}min
Nice=10
"""
    timer = f"""[Unit]
Description=Sync the rematch profile every {minutes} min

[Timer]
OnActiveSec=1min
OnUnitInactiveSec={minutes}min

[Install]
WantedBy=timers.target
"""
    return Schedule(
        {
            folder / f"{name}.service": os.fsencode(service),
            folder / f"{name}.timer": timer.encode(),
        },
        f"systemctl --user daemon-reload && systemctl --user enable --now {name}.timer",
        f"systemctl --user disable --now {name}.timer",
    )


def installed(root: Root) -> list[Schedule]:
    return [
        schedule
        for schedule in (launchd(root), systemd(root))
        if any(map(Path.exists, schedule.files))
    ]


def _name(root: Root) -> str:
    """Each root has a job of its own."""
    usual = root.path == (Path.home() / ".rematch").resolve()
    return "rematch-profile-sync" + (
        "" if usual else f"-{hashlib.sha256(os.fsencode(root.path)).hexdigest()[:8]}"
    )


def _command() -> list[str]:
    return [*python_command("rematch_core"), "profile", "sync"]


def _environment(root: Root) -> dict[str, str]:
    """A service gets a bare PATH, on which git's credential helper may not be."""
    return {
        "REMATCH_HOME": str(root.path),
        "PATH": os.pathsep.join(filter(os.path.isabs, os.get_exec_path())),
    }


def _quote(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "%": "%%"}
    return f'"{word.translate(str.maketrans(escapes))}"'
