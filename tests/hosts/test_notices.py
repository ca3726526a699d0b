"""What the user is told, in each host's real terminal interface."""

import time

import pytest

from rematch_core.testing.conformance import NO_NPM
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.copilot import Copilot
from support.gemini import Gemini
from support.omp import Omp
from support.opencode import OpenCode
from support.pi import Pi

#: Each with what is on its screen once it takes a prompt.
HOSTS = {
    ClaudeCode: "❯",
    Codex: "›",
    Copilot: "commands",
    Gemini: "Type your message",
    Omp: "rematch:",
    OpenCode: "Ask anything",
    Pi: "rematch:",
}
WORDS_OF_NOTICES = ("takes it back", "which replaces", "not saved", "lifted no-pip", "forgot ")


@pytest.mark.parametrize("kind", HOSTS, ids=lambda kind: kind.name)
def test_a_rule_is_saved_replaced_refused_allowed_once_and_forgotten(kind, sandbox, model, shop):
    host = kind(sandbox, model)
    ran = sandbox.folder / "tmp" / "ran"
    sandbox.program("pip", f'echo "$*" >> "{ran}"')
    # It outlasts the worker, so that the line comes with the end of its own turn.
    wait = f'until grep -q "rematch: forgot" "{sandbox.root.snapshot}"; do sleep 0.1; done'
    sandbox.program("slow-work", f"PATH=/usr/bin:/bin; {wait}")
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    sandbox.create(shop, "no-pip", hook=NO_NPM | {"match": {"command": "^pip "}}, approve=True)
    size = (120, 100) if kind is OpenCode else ()
    with host.terminal(shop, *size) as terminal:

        def turn(prompt, *steps):
            reply = f"Reply number {len(model.requests)}."
            model.script(*steps, reply)
            terminal.run("set-buffer", prompt)
            terminal.run("paste-buffer", "-p")
            terminal.see(prompt)
            time.sleep(0.3)  # an Enter that comes with a paste is taken for part of it
            terminal.press("Enter")
            terminal.see(reply)
            if kind is Codex:
                terminal.until(host.is_idle, "the turn to end")

        def told(prompt, notice):
            """By the next prompt at the latest."""
            turn(prompt)
            if kind in (ClaudeCode, Codex, Copilot, Gemini):
                terminal.until(lambda: is_answered(notice), "the worker")
                if notice not in terminal.screen():
                    turn(f"go on {len(model.requests)}")
            terminal.see(notice)

        def is_answered(notice):
            return notice.replace('"', '\\"') in sandbox.root.snapshot.read_text()

        terminal.see(HOSTS[kind])
        told("remember: use pnpm, not npm", 'rematch: saved "use pnpm, not npm"')
        told("remember: use npm, not pnpm", "which replaces")
        told("remember: read https://example.com/style first", "not saved yet. This is a URL")
        turn("allow: no-pip and add it", host.shell("pip install once"))
        terminal.see("lifted no-pip")
        turn("and another", host.shell("pip install twice"))
        terminal.see("no-pip stopped a call")
        turn("forget: the npm rule", host.shell("slow-work"))
        terminal.see('forgot "use npm, not pnpm"')
        turn("thank you")
    assert ran.read_text() == "install once\n"
    assert sandbox.entries()["use-npm-not-pnpm"]["status"] == "retired"
    assert [item for item in sandbox.json("digest") if "outcome" in item] == []
    sent = "\n".join(request.text for request in model.requests)
    assert [words for words in (*WORDS_OF_NOTICES, "stopped a call") if words in sent] == []
