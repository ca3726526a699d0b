"""Finding the right command."""

import pytest

from rematch_core.api import Command
from rematch_core.plugins import Plugins
from rematch_core.suggestions import suggest


@pytest.fixture(scope="module")
def commands():
    return Plugins((), print).all(Command)


@pytest.mark.parametrize(
    ("group", "word", "meant"),
    [
        ("", "list", "library ls"),
        ("", "ls", "library ls"),
        ("", "undo", "library undo"),
        ("", "remember:", "create"),
        ("", "delete", "library retire"),
        ("", "stauts", "status"),
        ("", "lesson", "lessons"),
        ("", "help", "--help"),
        ("library", "list", "library ls"),
        ("library", "forget", "library retire"),
        ("library", "why", "why"),
        ("plugins", "list", "plugins ls"),
    ],
)
def test_a_near_miss_suggests_what_was_meant_first(commands, group, word, meant):
    assert suggest(commands, group, word)[0] == meant


def test_a_word_like_no_command_suggests_nothing(commands):
    assert suggest(commands, "", "zzzzz") == []


def test_help_starts_with_the_everyday_commands_and_leaves_none_unsorted(sandbox):
    output = sandbox.run("--help").stdout
    assert output.partition("Everyday:\n")[2].split()[0] == "init"
    assert output.index("Everyday:") < output.index("  audit")
    assert "Other:" not in output


def test_no_command_shows_the_status_and_the_next_step(sandbox):
    assert sandbox.run().stdout.splitlines()[-1].startswith("Next: `rematch init`")


def test_forget_with_a_rules_name_says_how_to_drop_the_rule(sandbox, shop):
    sandbox.create(shop, "be-brief", "When reporting, be brief.")
    assert "library retire be-brief" in sandbox.run("forget", "be-brief", status=1).stderr
