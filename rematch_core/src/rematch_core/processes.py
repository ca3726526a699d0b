"""Running another program for a bounded time, and leaving nothing of it behind."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from rematch_core.errors import RematchError

_OUTPUT_LIMIT = 8 * 1024 * 1024
#: Every descendant inherits it, so one that has left the process tree can still be found.
_MARK = "REMATCH_PROCESS"


def run_bounded(
    command: Sequence[str], *, stdin: str, cwd: Path, env: Mapping[str, str], seconds: float
) -> subprocess.CompletedProcess[str]:
    """Raises `RematchError` when time runs out. Either way, the program and its descendants are gone afterwards."""
    mark = os.urandom(8).hex()
    # Files, not pipes: a descendant that holds a pipe open would make us wait for it.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = subprocess.Popen(
            command, stdin=given, stdout=out, stderr=err, cwd=cwd, env={**env, _MARK: mark}, start_new_session=True
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise RematchError(f"{Path(command[0]).name} gave no answer in {seconds:g} seconds.") from None
        finally:
            _kill_all(process, mark)
        out.seek(0)
        err.seek(0)
        texts = [stream.read(_OUTPUT_LIMIT).decode(errors="replace") for stream in (out, err)]
    return subprocess.CompletedProcess(command, process.returncode, *texts)


def _kill_all(process: "subprocess.Popen[bytes]", mark: str) -> None:
    doomed = []
    with suppress(psutil.Error):
        doomed += psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
    for other in psutil.process_iter():
        with suppress(psutil.Error):
            doomed += [other] if other.environ().get(_MARK) == mark else []
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    for other in doomed:
        with suppress(psutil.Error):
            other.kill()
    process.kill()
    process.wait()
