"""What the system tells of a running process. What it will not tell is empty."""

from collections.abc import Callable
from typing import TypeVar

import psutil

T = TypeVar("T")
_ATTEMPTS = 3


def arguments_of(process: psutil.Process) -> list[str]:
    """A process's command line. Empty if the system will not tell."""
    return _ask(process.cmdline) or []


def environment_of(process: psutil.Process) -> dict[str, str]:
    """The variables that a process was started with. Empty if the system will not tell."""
    return _ask(process.environ) or {}


def _ask(question: Callable[[], T]) -> T | None:
    for _ in range(_ATTEMPTS):
        try:
            return question()
        except psutil.Error:
            break
        except (SystemError, OSError):  # on macOS, psutil 7.2 raises these now and then
            continue
    return None
