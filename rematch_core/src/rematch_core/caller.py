"""Telling the user from an agent. It stops the ordinary routes and accidents; it is no sandbox."""

import os
from contextlib import suppress

import psutil

from rematch_core.app import App
from rematch_core.declarations import Harness
from rematch_core.errors import RematchError

#: The capability of a host whose user approves from its own shell, which only variables tell from the model's.
SHELL_APPROVAL = "shell-approval"
SESSION_MODULE = "rematch_core.session"


def require_user(app: App, command: str) -> None:
    ancestors = psutil.Process().parents()
    # Windows virtual environments put a launcher between a Python process and its parent.
    if any(_session_harness(app, process) for process in ancestors[: 1 if os.name == "posix" else 2]):
        return  # a session child, acting on a command that the host says the user typed
    harnesses = app.plugins.all(Harness)
    marked = any(name in os.environ for harness in harnesses for name in harness.agent_variables)
    # The environment can be cleared, but a host that is running a session child is still our ancestor.
    watched = {harness.name for harness in harnesses if SHELL_APPROVAL not in harness.capabilities}
    pids = {process.pid for process in ancestors}
    if marked or any(_host_of(app, p) in pids for p in psutil.process_iter() if _session_harness(app, p) in watched):
        raise RematchError(f"`rematch {command}` is for the user, not for an agent. Run it in a terminal of your own.")


def _session_harness(app: App, process: psutil.Process) -> str:
    """The harness that `process` is a session child of, for this root; empty for any other process."""
    with suppress(psutil.Error, ValueError, IndexError):
        words = process.cmdline()
        at = words.index(SESSION_MODULE)
        if words[at - 1] == "-m" and words[at + 1] == str(app.root.path):
            return words[at + 2]
    return ""


def _host_of(app: App, child: psutil.Process) -> int:
    """The process that started a session child, past its launcher."""
    with suppress(psutil.Error):
        for process in child.parents():
            if not any(
                word.startswith(str(app.root.harness(""))) or word == SESSION_MODULE for word in process.cmdline()
            ):
                return process.pid if process.pid > 1 else 0
    return 0
