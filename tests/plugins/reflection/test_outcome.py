import sys

import pytest

from rematch_plugins.reflection.outcome import show

QUOTE = "no, " + "use pnpm here " * 6 + "end"
SAID = {"quote": QUOTE, "at": 1e9, "branch": "shop-0e274ce4", "times": 2, "branches": 1}
OUTCOME = {
    "imported": dict.fromkeys(("sessions", "prompts", "tool_calls", "tool_errors", "aborts"), 0),
    "stored_sessions": 1,
    "corrections_found": 1,
    "corrections": [SAID],
    "repeated": [SAID],
    "entries": [
        {"name": "use-pnpm", "status": "provisional", "branch": "shop", "description": QUOTE}
    ],
    "notes": [QUOTE],
}


@pytest.mark.parametrize(("terminal", "whole"), [(True, 0), (False, 4)])
def test_what_was_learned_fits_a_terminal_and_is_left_whole_in_a_pipe(
    capsys, monkeypatch, terminal, whole
):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    show(OUTCOME)
    output = capsys.readouterr().out
    assert (max(map(len, output.splitlines())) <= 80, output.count(QUOTE)) == (terminal, whole)
