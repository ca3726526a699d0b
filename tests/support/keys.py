"""Answering one-key questions in a real terminal."""

import os

import pytest

from rematch_core.testing.sandbox import wait_for


def press_when_asked(terminal, key):
    """A key that comes before the program is waiting for one is dropped."""
    termios = pytest.importorskip("termios")
    tty = os.open(
        terminal.run("display-message", "-p", "#{pane_tty}").strip(), os.O_RDONLY | os.O_NOCTTY
    )
    try:
        wait_for(
            lambda: not termios.tcgetattr(tty)[3] & termios.ICANON, "the program to read a key"
        )
    finally:
        os.close(tty)
    terminal.press(key)
