"""The dialogs, in OpenCode's terminal interface."""

from pathlib import Path

import pytest

from rematch_core.testing.conformance import NO_NPM
from rematch_core.testing.sandbox import wait_for
from support.opencode import OpenCode, open_menu, open_only_entry, reach_question


@pytest.fixture
def host(sandbox, model):
    host = OpenCode(sandbox, model)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    for builtin in sandbox.entries():
        sandbox.run("library", "decline", builtin)
    return host


def test_the_dialog_shows_all_of_a_long_entry_and_approves_it(host, shop):
    rules = [
        f"Rule {number:03} says to keep this line of the fragment short and plain."
        for number in range(75)
    ]
    host.sandbox.create(
        shop, "tone", "When replying, be brief.", files={"AGENTS.fragment.md": "\n".join(rules)}
    )
    with host.terminal(shop) as terminal:
        open_menu(terminal)
        open_only_entry(terminal)
        pages = reach_question(terminal)
        assert [rule for rule in rules if rule not in pages] == []
        terminal.press("Down", "Enter")
        terminal.see("Approved.")
        assert host.sandbox.entries()["tone"]["pending"] is None
        terminal.press("Enter")
        terminal.see("Approved.", present=False)
        host.model.script("The scripted reply.")
        terminal.enter("hello there")
        terminal.see("The scripted reply.")
        assert f"## rematch: tone\n{rules[0]}" in host.model.requests[-1].text
        terminal.enter("/exit")
        wait_for(lambda: not host.sandbox.processes(), "every process to exit")
    with host.sandbox.app() as app:
        assert [(session.prompts, session.ended) for session in app.sessions.recent()] == [
            (1, True)
        ]


def test_dismissing_decides_nothing_and_the_command_can_then_decline(host, shop):
    host.sandbox.create(shop, "no-npm", hook=NO_NPM)
    with host.terminal(shop) as terminal:
        open_menu(terminal)
        open_only_entry(terminal)
        assert "run pnpm add" in reach_question(terminal)
        terminal.press("Enter")  # the default is to decide later
        open_only_entry(terminal)
        reach_question(terminal)
        terminal.press("Down", "Escape")
        terminal.see("Decide later", present=False)
        assert host.sandbox.entries()["no-npm"]["pending"] == "hook"
        open_menu(terminal)
        open_only_entry(terminal)
        reach_question(terminal)
        terminal.press("Down", "Down", "Enter")
        terminal.see("Declined.")
    assert host.sandbox.entries()["no-npm"]["status"] == "retired"
    assert host.model.requests == []


def test_content_that_changed_behind_the_dialog_is_not_approved(host, shop):
    spec = Path(host.sandbox.create(shop, "no-npm", hook=NO_NPM)["path"]) / "entry.json"
    with host.terminal(shop) as terminal:
        open_menu(terminal)
        open_only_entry(terminal)
        reach_question(terminal)
        spec.write_text(spec.read_text().replace("^npm ", "^git "))
        terminal.press("Down", "Enter")
        terminal.see("changed")
    assert host.sandbox.entries()["no-npm"]["pending"] == "hook"
