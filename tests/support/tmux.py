"""A real terminal, for programs that draw on one."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager

import pytest

from rematch_core.testing.sandbox import wait_for

TMUX = shutil.which("tmux")


class Terminal:
    def __init__(self, socket, env):
        self._tmux = [TMUX, "-S", socket, "-f", "/dev/null", "-u"]
        self._env = env

    def run(self, *arguments):
        return subprocess.run(
            [*self._tmux, *arguments], env=self._env, capture_output=True, text=True
        ).stdout

    def screen(self):
        return self.run("capture-pane", "-p", "-J")

    def see(self, text, *, present=True):
        try:
            wait_for(lambda: (text in self.screen()) == present, text, 40)
        except TimeoutError:
            pytest.fail(
                f"{text!r} is {'not' if present else 'still'} on the screen:\n{self.screen()}"
            )

    def press(self, *keys):
        for key in keys:
            self.run("send-keys", key)

    def enter(self, text):
        self.run("send-keys", "-l", text)
        self.see(text.strip())
        self.press("Enter")


@contextmanager
def open_terminal(sandbox, cwd, command, columns=120, rows=40):
    if not TMUX:
        pytest.skip("tmux is not installed")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        terminal = Terminal(f"{folder}/tmux", sandbox.env | {"TERM": "xterm-256color"})
        terminal.run("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", cwd, *command)
        try:
            yield terminal
        finally:
            terminal.run("kill-server")
