"""What is typed into a real host's dialogs and commands is heard, and what is picked is not."""

import time

from rematch_core.api import exchanges
from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.scripted import Use
from support.claude_code import ClaudeCode
from support.opencode import OpenCode

OPTIONS = [{"label": name, "description": f"Use {name}"} for name in ("SQLite", "Files")]
QUESTION = {"question": "Which store?", "header": "Store", "options": OPTIONS}


def heard(sandbox):
    sandbox.run("import", "--history")
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        return [(e.input.how, e.input.text) for e in exchanges(app.traces.read(session.key))]


def test_claude_code_gives_a_command_an_answer_and_an_approvals_note(sandbox, model, shop):
    host = ClaudeCode(sandbox, model)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    (shop / ".claude" / "commands").mkdir(parents=True)
    (shop / ".claude" / "commands" / "mend.md").write_text("Always use yarn. $ARGUMENTS")
    model.script(
        Use("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]}),
        Use("Write", {"file_path": str(shop / "store.py"), "content": "x = 1\n"}),
        "All mended.",
    )
    with host.terminal(shop, 120, 60) as terminal:

        def enter(text):
            terminal.run("send-keys", "-l", text)
            terminal.see(text)
            time.sleep(0.5)  # keys that arrive together are taken for a paste
            terminal.press("Enter")

        terminal.see("waiting for your approval")
        enter("/mend keep it small")
        terminal.see("Type something")
        time.sleep(1)  # a dialog ignores keys at first
        terminal.press("3")
        time.sleep(0.5)
        enter("neither, no ORM")
        terminal.see("to amend")
        time.sleep(1)
        terminal.press("Tab")
        time.sleep(0.5)
        enter("but name it well")
        terminal.see("All mended.")
        enter("/exit")
        wait_for(lambda: not sandbox.processes(), "the host and the worker to exit")
    assert heard(sandbox) == [
        ("command", "/mend keep it small"),
        ("answer", "neither, no ORM"),
        ("approval", "but name it well"),
    ]
    (live,) = sandbox.root.traces.glob("claude-code/*/live.jsonl")
    assert '"text":"neither, no ORM","how":"answer"' in live.read_text()


def test_opencode_gives_a_typed_answer_and_not_a_picked_one(sandbox, model, shop):
    host = OpenCode(sandbox, model)
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", host.name)
    with host.session(shop) as chat:
        conversation = chat.conversation
        model.script(Use("question", {"questions": [QUESTION, QUESTION]}), "Done.")
        conversation.begin("add a store")
        wait_for(lambda: conversation.call("/question"), "the question")
        asked = conversation.call("/question")[0]["id"]
        conversation.call(f"/question/{asked}/reply", {"answers": [["Files"], ["no ORM"]]})
        conversation.finish()
    assert heard(sandbox) == [("typed", "add a store"), ("answer", "no ORM")]
