import sys

import pytest

from rematch_core.api import Run
from rematch_plugins.reflection.outcome import say_outcome
from support.reflection import dialogue, reflect

QUOTE = "never reformat the generated client or its fixtures, whatever the linter says about them"


@pytest.mark.parametrize("terminal", [True, False])
def test_what_was_learned_fits_a_terminal_and_is_left_whole_in_a_pipe(
    sandbox, shop, capsys, monkeypatch, terminal
):
    for _ in range(2):
        sandbox.store_session(shop, dialogue(QUOTE))
    reflect(sandbox, use_model=False)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    with sandbox.app() as app:
        say_outcome(app, Run(), {})
    output = capsys.readouterr().out
    assert (max(map(len, output.splitlines())) <= 80) == terminal
    assert (QUOTE in output) != terminal


@pytest.mark.parametrize(
    ("commands", "fate", "step"),
    [
        ([], "saved as the rule", "`rematch init`"),
        ([("install", "claude-code"), ("off",)], "saved as the rule", "`rematch on`"),
        ([("install", "claude-code")], "your agent is now told", ""),
    ],
)
def test_an_agent_is_said_to_be_told_only_if_rules_reach_it(sandbox, shop, commands, fate, step):
    for _ in range(2):
        sandbox.store_session(shop, dialogue("use pnpm, not npm"))
    reflect(sandbox, use_model=False)
    for command in commands:
        sandbox.run(*command)
    output = sandbox.run("learn", "--no-model").stdout
    assert f"Said 2 times in 2 sessions: {fate}" in output
    assert (f"get no rule until you run {step}" in output) == bool(step)
