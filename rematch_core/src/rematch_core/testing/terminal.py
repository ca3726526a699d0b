"""A real terminal, for programs that draw on one. It needs tmux."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pytest

from rematch_core.testing.sandbox import Sandbox, wait_for

#: Found now, before a sandbox clears the PATH.
TMUX = shutil.which("tmux")
_PATIENCE = 90


class Terminal:
    def __init__(self, socket: str, env: dict[str, str]) -> None:
        self._tmux = [str(TMUX), "-S", socket, "-f", "/dev/null", "-u"]
        self._env = env

    def run(self, *arguments: object) -> str:
        """A command of tmux's own."""
        command = [*self._tmux, *map(str, arguments)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True).stdout

    def screen(self) -> str:
        return self.run("capture-pane", "-p", "-J")

    def title(self) -> str:
        return self.run("display-message", "-p", "#T")

    def is_open(self) -> bool:
        return bool(self.run("list-panes"))

    def until(self, condition: Callable[[], object], what: str) -> None:
        """A failure shows the screen."""
        try:
            wait_for(condition, what, _PATIENCE)
        except TimeoutError:
            screen = self.screen().rstrip() if self.is_open() else "(the program has exited)"
            pytest.fail(f"gave up waiting for {what}. The screen:\n{screen}")

    def see(self, text: str, *, present: bool = True) -> None:
        what = f"{text!r} to {'appear' if present else 'go'}"
        self.until(lambda: (text in self.screen()) == present, what)

    def press(self, *keys: str) -> None:
        """By tmux's names, such as `Enter`, `Escape` and `C-c`."""
        for key in keys:
            self.run("send-keys", key)

    def type(self, text: str) -> None:
        self.run("send-keys", "-l", text)

    def enter(self, text: str) -> None:
        self.type(text)
        self.see(text.strip())
        self.press("Enter")


@contextmanager
def open_terminal(
    sandbox: Sandbox, cwd: Path, command: Sequence[object], columns: int = 120, rows: int = 40
) -> Iterator[Terminal]:
    """Run a program with the sandbox's environment. The test is skipped without tmux."""
    if not TMUX:
        pytest.skip("tmux is not installed")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        terminal = Terminal(f"{folder}/tmux", sandbox.env | {"TERM": "xterm-256color"})
        terminal.run("new-session", "-d", "-x", columns, "-y", rows, "-c", cwd, *command)
        try:
            yield terminal
        finally:
            terminal.run("kill-server")
