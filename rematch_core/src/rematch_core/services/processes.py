"""Running another program for a bounded time, and leaving nothing of it behind."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from rematch_core.base.errors import RematchError
from rematch_core.base.process_info import environment_of

_OUTPUT_LIMIT = 8 * 1024 * 1024
#: Every descendant inherits it, so one that has left the process tree can still be found.
_MARK = "REMATCH_PROCESS"
_running: set[str] = set()
_POLL_SECONDS = 0.05
_SCRIPT_LINE = "REMATCH_SCRIPT_LINE"


class TimedOut(RematchError):
    """A program has run past its time limit."""

    def __init__(self, program: str, seconds: float) -> None:
        super().__init__(f"{Path(program).name} gave no answer in {seconds:g} seconds.")


def run_bounded(
    command: Sequence[str] | str, *, stdin: str, cwd: Path, env: Mapping[str, str], seconds: float
) -> subprocess.CompletedProcess[str]:
    """Raises `TimedOut` when time runs out.

    Either way, the program and its descendants are gone afterwards.

    A `command` that is one string is a line for the system's shell.
    """
    # Files, not pipes: a descendant that holds a pipe open would make us wait for it.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        with _started(command, stdin, cwd, env, out, err) as process:
            try:
                process.wait(seconds)
            except subprocess.TimeoutExpired:
                raise TimedOut(
                    "The command" if isinstance(command, str) else command[0], seconds
                ) from None
        return subprocess.CompletedProcess(command, process.returncode, _text(out), _text(err))


def follow_bounded(
    command: Sequence[str],
    *,
    stdin: str,
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    log: Path,
) -> Generator[str, None, subprocess.CompletedProcess[str]]:
    """Like `run_bounded`, but yields each line of output as it comes, by way of the file `log`."""
    deadline = time.monotonic() + seconds
    unfinished = b""
    with log.open("wb") as out, log.open("rb") as lines, tempfile.TemporaryFile() as err:
        with _started(command, stdin, cwd, env, out, err) as process:
            while True:
                over = process.poll() is not None
                late = time.monotonic() > deadline
                while chunk := lines.read(_OUTPUT_LIMIT):
                    *whole, unfinished = (unfinished + chunk).split(b"\n")
                    yield from (line.decode(errors="replace") for line in whole)
                    if not over:
                        break
                if over:
                    break
                if late:
                    raise TimedOut(command[0], seconds)
                time.sleep(_POLL_SECONDS)
        if unfinished:
            yield unfinished.decode(errors="replace")
        return subprocess.CompletedProcess(command, process.returncode, "", _text(err))


def stop_programs() -> None:
    """End what other threads are running through this module, as after Ctrl-C."""
    for mark in list(_running):
        kill_marked(_MARK, mark)


def kill_marked(variable: str, value: str) -> None:
    """End every other process that was started with this in its environment, and their
    descendants.
    """
    doomed: list[psutil.Process] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and environment_of(process).get(variable) == value:
                doomed += [process, *process.children(recursive=True)]
    _kill(doomed)


@contextmanager
def _started(
    command: Sequence[str] | str,
    stdin: str,
    cwd: Path,
    env: Mapping[str, str],
    out: IO[bytes],
    err: IO[bytes],
) -> Iterator["subprocess.Popen[bytes]"]:
    mark = os.urandom(8).hex()
    if not isinstance(command, str) and _is_cmd_script(command[0]):
        # cmd does not expand the text that a variable gives it, so a `%` there stays as it is.
        env = {**env, _SCRIPT_LINE: " ".join(map(_quoted_for_script, command))}
        command = f"%{_SCRIPT_LINE}%"
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdin=given,
            stdout=out,
            stderr=err,
            cwd=cwd,
            env={**env, _MARK: mark},
            start_new_session=True,
        )
    _running.add(mark)
    try:
        yield process
    finally:
        _running.discard(mark)
        descendants = []
        with suppress(psutil.Error):
            if process.poll() is None:
                descendants = psutil.Process(process.pid).children(recursive=True)
            else:
                descendants = []
        kill_marked(_MARK, mark)
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        _kill(descendants)
        process.kill()
        process.wait()


def _is_cmd_script(program: str) -> bool:
    """On Windows npm installs each host as one, and its arguments pass through cmd."""
    return os.name == "nt" and program.lower().endswith((".cmd", ".bat"))


def _quoted_for_script(word: str) -> str:
    """cmd knows no `\\"`. With `""`, it never leaves the quotes, so `&` and `|` stay text."""
    if "\n" in word or "\r" in word:
        raise RematchError("On Windows, an argument of a .cmd script cannot hold a line break.")
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def _kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _text(stream: IO[bytes]) -> str:
    stream.seek(0)
    return stream.read(_OUTPUT_LIMIT).decode(errors="replace")
