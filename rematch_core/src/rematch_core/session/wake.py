"""Starting the worker, from processes that cannot wait for it."""

import os
import site
import subprocess
import sys
import time
from typing import TYPE_CHECKING

from rematch_core.base.root import Root

if TYPE_CHECKING:
    from filelock import BaseFileLock

#: A request this old, with the lock free, belongs to a worker that died before it began.
_ABANDONED_SECONDS = 30


def python_command(module: str) -> list[str]:
    """Run one of our modules with nothing imported from the current folder, which is
    someone's repository.
    """
    in_user_site = (
        __file__.startswith(site.getuserbase() + os.sep) and sys.prefix == sys.base_prefix
    )
    isolation = ["-E", "-P"] if in_user_site else ["-I"]
    return [sys.executable, *isolation, "-m", module]


def worker_lock(root: Root) -> "BaseFileLock":
    from filelock import FileLock

    root.create()
    return FileLock(root.run / "worker.lock")


def is_requested(root: Root) -> bool:
    return (root.run / "wake").exists()


def take_request(root: Root) -> None:
    """Answer for the pass that a session asked for, so that no worker starts for it."""
    (root.run / "wake").unlink(missing_ok=True)


def wake(root: Root) -> None:
    """Ask for a pass of the worker.

    However many ask at once, only the one that makes the request starts it.
    """
    request = root.run / "wake"
    try:
        request.touch(exist_ok=False)
    except FileExistsError:
        try:
            if time.time() - request.stat().st_mtime < _ABANDONED_SECONDS:
                return
            request.touch()
        except FileNotFoundError:
            return
    start_worker(root)


def start_worker(root: Root) -> None:
    """Start a worker unless the lock is held: every holder looks for a request after letting go."""
    from filelock import Timeout

    try:
        with worker_lock(root).acquire(blocking=False):
            pass
    except Timeout:
        return
    start_module("rematch_core.worker", root)


def start_module(
    module: str, root: Root, *words: str, streams: int = subprocess.DEVNULL
) -> "subprocess.Popen[bytes]":
    """Start one of our modules so that it outlives this process and its terminal."""
    return subprocess.Popen(
        [*python_command(module), str(root.path), *words],
        stdin=streams,
        stdout=streams,
        stderr=subprocess.DEVNULL,
        cwd=root.run,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
        | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
