import pytest

from rematch_core.api import ToolCall, ToolResult, remote_branch
from rematch_plugins.history.projects.clues import read_clues

REMOTE = "git@example.com:org/shop.git"


@pytest.mark.parametrize(
    ("lines", "at_home"),
    [
        (["git status"], True),
        (["cd vendor && git status"], False),
        (["cd vendor", "cd .."], True),
        (["cd /code/shop", "cd vendor"], False),
        (["cd vendor", "cd /code && cd shop"], True),
        (["cd /tmp", "git log", "cd ../code", "cd shop"], True),
    ],
)
def test_a_push_names_the_remote_only_if_earlier_calls_left_the_shell_at_home(lines, at_home):
    calls = [ToolCall(id=line, tool="shell", command=line) for line in [*lines, "git push"]]
    clues = read_clues([*calls, ToolResult(id="git push", output=f"To {REMOTE}")], "/code/shop")
    assert clues.remotes == ([remote_branch(REMOTE)] if at_home else [])
