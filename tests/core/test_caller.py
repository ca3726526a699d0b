import os
import subprocess
import sys

import pytest

from support.places import posix_only

pytestmark = posix_only


def in_terminal(sandbox, *arguments, **variables):
    keyboard, terminal = os.openpty()
    try:
        return subprocess.run(
            [sys.executable, "-m", "rematch_core", *arguments],
            stdin=terminal,
            capture_output=True,
            text=True,
            env=sandbox.env | variables,
            cwd=sandbox.home,
            timeout=60,
            check=False,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("command", [["review"], ["init", "--dry-run", "--harness", "pi"]])
def test_an_ides_own_terminal_is_the_users(sandbox, command):
    done = in_terminal(sandbox, *command, CLAUDECODE="1")
    assert done.returncode == 0, done.stderr


def test_an_agent_that_has_a_terminal_is_still_refused(sandbox):
    done = in_terminal(sandbox, "review", CLAUDECODE="1", CLAUDE_CODE_CHILD_SESSION="1")
    assert "not for an agent" in done.stderr


@pytest.mark.parametrize("command", [["on"], ["install", "claude-code"]])
def test_an_agent_cannot_switch_rematch_back_on(sandbox, command):
    sandbox.run("off")
    sandbox.env["CLAUDECODE"] = "1"
    assert "not for an agent" in sandbox.run(*command, status=1).stderr
