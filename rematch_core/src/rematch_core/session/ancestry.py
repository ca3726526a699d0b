"""Finding the traced hosts that this process runs under."""

from collections.abc import Collection
from contextlib import suppress

import psutil

from rematch_core.base.process_info import arguments_of
from rematch_core.base.root import Root

SESSION_MODULE = "rematch_core.session"
#: With a process id, the last argument of a child that its host did not start as its own.
HOST_OPTION = "--host="


def session_harness(root: Root, process: psutil.Process) -> str:
    """The harness that `process` is a session child of, for this root; empty for any
    other process.
    """
    with suppress(ValueError, IndexError):
        words = arguments_of(process)
        at = words.index(SESSION_MODULE)
        if words[at - 1] == "-m" and words[at + 1] == str(root.path):
            return words[at + 2]
    return ""


def runs_under_host(root: Root, harnesses: Collection[str]) -> bool:
    """Whether an ancestor is running a session child."""
    return _has_host_among(root, harnesses, psutil.Process().parents())


def _has_host_among(
    root: Root, harnesses: Collection[str], processes: list[psutil.Process]
) -> bool:
    ancestors = {process.pid for process in processes}
    children = (
        process for process in psutil.process_iter() if session_harness(root, process) in harnesses
    )
    return any(_host_of(root, child) in ancestors for child in children)


def is_nested(root: Root, harnesses: Collection[str]) -> bool:
    """For a session child: whether its host was started from inside another one."""
    host = _host_of(root, psutil.Process())
    with suppress(psutil.Error):
        return host > 0 and _has_host_among(root, harnesses, psutil.Process(host).parents())
    return False


def _host_of(root: Root, child: psutil.Process) -> int:
    """The host that a session child names, or else its parent, past its launcher."""
    with suppress(psutil.Error):
        last = "".join(arguments_of(child)[-1:])
        if last.startswith(HOST_OPTION):
            return int(last.removeprefix(HOST_OPTION))
        for process in child.parents():
            if not _is_launcher(root, process):
                return process.pid if process.pid > 1 else 0
    return 0


def _is_launcher(root: Root, process: psutil.Process) -> bool:
    launchers = str(root.harness(""))
    # cmd is given a script and its arguments as one quoted line, which splits at any space.
    return any(
        word.startswith(launchers) or word == SESSION_MODULE or "\\launch.cmd" in word
        for word in arguments_of(process)
    )
