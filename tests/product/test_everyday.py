"""What holds for every command."""

import inspect
import shutil
import sys

import pytest

from rematch_core.api import Command, load_target
from rematch_core.testing import open_terminal

READING = """audit, backtest, builtins ls, config, config get, digest, doctor, harnesses, library ls, library show,
lint, plugins ls, report, review, status, why"""  # noqa: E501


def test_reading_commands_take_json_and_those_that_change_hosts_take_dry_run(sandbox):
    with sandbox.app() as app:

        def lacking(option, names):
            targets = {
                name.strip(): app.plugins.get(Command, name.strip()).target
                for name in names.split(",")
            }
            return [
                name
                for name, at in targets.items()
                if option not in inspect.signature(load_target(at)).parameters
            ]

        assert lacking("as_json", READING) + lacking("dry_run", "init, install, uninstall") == []


def test_a_broken_policy_costs_one_warning_and_stops_only_what_needs_it(sandbox):
    sandbox.run("install", "pi")
    sandbox.root.policy.write_text('{"exclude": [],}')
    for status, *command in [(0, "--help"), (1, "status"), (1, "learn"), (0, "uninstall", "pi")]:
        [warning] = sandbox.run(*command, status=status).stderr.splitlines()
        assert "remove the comma" in warning
    assert not (sandbox.home / ".pi").exists()


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color_holds_for_text_and_for_progress_bars(sandbox, variables, coloured):
    sandbox.env |= variables
    with open_terminal(
        sandbox, sandbox.home, ["sh", "-c", "rematch doctor; echo exit $?; cat"]
    ) as terminal:
        terminal.see("exit")
        lines = terminal.run("capture-pane", "-p", "-e").splitlines()
    bar, note = (
        next(line for line in lines if word in line) for word in ("Checking", "not installed")
    )
    assert ("\x1b[" in bar, "\x1b[" in note) == (coloured, coloured)


SHELLS = {
    "bash": (["--norc"], 'eval "$(rematch completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -u; eval "$(rematch completion zsh)"'),
    "fish": (["--no-config"], "rematch completion fish | source"),
}
PROGRAMS = {name: shutil.which(name) for name in SHELLS}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_hosts(sandbox, shell):
    if not PROGRAMS[shell] or sys.platform == "win32":
        pytest.skip(f"{shell} is not installed")
    options, setup = SHELLS[shell]
    with open_terminal(sandbox, sandbox.home, [PROGRAMS[shell], *options]) as terminal:
        terminal.enter(f"{setup}; printf 'set%s\\n' up")
        terminal.see("setup")
        for typed, completed in [
            ("library app", "library approve"),
            ("doctor --rep", "--repair"),
            ("install cl", "claude-code"),
        ]:
            terminal.run("send-keys", "-l", f"rematch {typed}")
            terminal.press("Tab")
            terminal.see(completed)
            terminal.press("C-u")
