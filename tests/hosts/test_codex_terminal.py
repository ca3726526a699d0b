"""Codex's terminal interface, under tmux."""

import time
from contextlib import ExitStack

import pytest

from rematch_core.api import arguments_of
from rematch_core.testing import open_terminal
from rematch_core.testing.conformance import NO_NPM
from rematch_core.testing.sandbox import wait_for
from support.codex import Codex, is_trusted


@pytest.mark.parametrize(
    "options", [["--no-daemon"], []], ids=["alone", "with the background server"]
)
def test_the_user_trusts_the_hooks_sees_the_digest_and_approves_but_the_model_cannot(
    sandbox, model, options
):
    host = Codex(sandbox, model)
    repo = sandbox.repo("shop")
    with (host.home / "config.toml").open("a") as config:
        config.write(f'[projects."{repo}"]\ntrust_level = "trusted"\n')
    (sandbox.home / ".bash_profile").write_text(f'PATH="{sandbox.bin}"\n')  # `!` runs a login shell
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "codex")
    sandbox.create(repo, "no-npm", hook=NO_NPM)
    # The guard cannot see inside a script, so it is the command itself that has to refuse.
    sandbox.program("wrapper", "rematch library approve --yes no-npm")
    # The interface also asks the model for a title, which it wants as JSON.
    model.aside = lambda request: (
        '{"title": "Test"}' if "format" in request.body.get("text", {}) else None
    )
    with open_terminal(
        sandbox, repo, [host.program, "--no-alt-screen", *options], 160, 200
    ) as terminal:

        def enter(text):
            terminal.until(host.is_idle, "the last turn to end")
            terminal.run("set-buffer", text)
            terminal.run("paste-buffer", "-p")
            terminal.see(text.lstrip("!").strip())
            terminal.press("Enter")

        terminal.see("Hooks need review")
        # Keys are ignored for a moment after the question appears.
        wait_for(
            lambda: (
                "› 2. Trust all" in terminal.screen() or terminal.press("Down") or time.sleep(0.5)
            ),
            "a choice",
        )
        terminal.press("Enter")
        terminal.see("Hooks need review", present=False)
        wait_for(lambda: all(map(is_trusted, host.hooks(repo))), "the hooks to be trusted")
        model.script(host.shell("wrapper"), "I could not.")
        enter("approve it yourself")
        terminal.see("I could not.")
        terminal.see("See `$rematch-status`")
        assert "is for the user, not for an agent" in model.requests[-1].text
        asked = len(model.requests)
        enter("$rematch-status ")
        terminal.see("rematch entries in this session: none.")
        enter("!rematch library approve no-npm")
        terminal.see("Pass --yes")
        assert (sandbox.entries()["no-npm"]["pending"], len(model.requests)) == ("hook", asked)
        enter("!rematch library approve --yes no-npm")
        terminal.see("Approved.")
        model.script(host.shell("npm install a"), "It was denied.")
        enter("add a package")
        terminal.see("It was denied.")
        assert NO_NPM["message"] in model.requests[-1].text
    sandbox.run("import", "--history")
    totals = sandbox.json("status")["traces"]
    assert (totals["sessions"], totals["prompts"], totals["tool_calls"]) == (1, 2, 2)


def has_background_server(sandbox):
    return any("--managed-daemon" in arguments_of(process) for process in sandbox.processes())


@pytest.mark.parametrize(
    ("first_is_off", "one_folder"),
    [(False, False), (True, False), (False, True)],
    ids=["off second", "off first", "in one folder"],
)
def test_the_off_variable_holds_for_its_own_terminal_on_the_background_server(
    sandbox, model, first_is_off, one_folder
):
    host = Codex(sandbox, model)
    shop = sandbox.repo("shop")
    repos = [shop, shop if one_folder else sandbox.repo("blog")]
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "codex")
    with ExitStack() as stack:
        for repo, is_off in zip(repos, (first_is_off, not first_is_off), strict=True):
            sandbox.env["REMATCH_OFF"] = "1" if is_off else ""
            terminal = stack.enter_context(host.terminal(repo, alone=False))
            terminal.see("? for shortcuts")
            terminal.see(" default · ")
            model.script("It is done.")
            words = "zebras prefer marmalade" if is_off else "otters prefer porridge"
            terminal.run("set-buffer", words)
            terminal.run("paste-buffer", "-p")
            terminal.see(words)
            wait_for(
                lambda at=terminal: (
                    "It is done." in at.screen() or at.press("Enter") or time.sleep(0.5)
                ),
                "the reply",
                90,
            )
            assert has_background_server(sandbox)
        del sandbox.env["REMATCH_OFF"]
        assert ("off in this session" in terminal.screen()) == one_folder
        assert sandbox.files_holding("porridge")
    sandbox.run("import", "--history")
    assert sandbox.files_holding("marmalade") == []
    assert sandbox.json("status")["traces"]["sessions"] == 1
