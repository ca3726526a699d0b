"""Reminders and reviews where hosts differ: in subagents, and after a compaction."""

import pytest

from rematch_core.testing import Use, wait_for
from support.claude_code import ClaudeCode
from support.codex import Codex
from support.omp import WAIT, Omp, delegate, script_subagent
from support.opencode import OpenCode
from support.pi import Pi
from support.pi_family import prepare

RULE = "Declare with let."
REMINDER = "rules for this work"


def taught(host):
    """A repository with a lesson that was said twice."""
    repo = prepare(host)
    for line in ("Use let.", RULE):
        host.sandbox.create(repo, "no-var", line, when={"tool": "edit|write", "path": r"\.js$"})
    for name in ("timely-reminder", "self-review"):
        host.sandbox.run("library", "approve", "--yes", name)
    return repo


TASK = {"description": "d", "prompt": "Write it."}


@pytest.mark.parametrize(
    ("make", "task"),
    [
        (ClaudeCode, Use("Agent", TASK | {"run_in_background": False})),
        (OpenCode, Use("task", TASK | {"subagent_type": "general"})),
    ],
    ids=["claude-code", "opencode"],
)
def test_a_subagent_is_reminded_and_its_files_are_reviewed(sandbox, model, make, task):
    host = make(sandbox, model)
    steps = (task, host.write("a.js", "let a;"), "Written.", "Done.")
    request = host.once(taught(host), "go", *steps)
    assert model.requests[2].text.count(REMINDER) == 1
    assert REMINDER not in request
    assert request.count("For a.js:") == 1


def test_an_omp_subagent_is_reminded_and_its_files_are_reviewed(sandbox, model):
    host = Omp(sandbox, model)
    sent = script_subagent(host, host.write("a.js", "let a;"))
    request = host.once(taught(host), "go", delegate("task", "Write it."), WAIT, "Done.")
    assert sent[1].count(REMINDER) == 1
    assert request.count("For a.js:") == 1


def test_a_codex_subagent_is_reminded_and_its_files_are_reviewed(sandbox, model):
    host = Codex(sandbox, model)
    repo = taught(host)
    steps = [host.write("a.js", "let a;"), "Written."]
    asked = []

    def subagent(request):
        if "Message Type: NEW_TASK\nTask name: /root/write" not in request.text:
            return None
        asked.append(request.text)
        return steps.pop(0)

    model.aside = subagent
    spawn = Use("collaboration.spawn_agent", {"task_name": "write", "message": "Write it."})
    wait = host.shell("until test -f a.js; do sleep 0.1; done")
    with host.session(repo) as chat:
        request = chat.say("go", spawn, wait, "Done.")
        wait_for(lambda: not steps, "the subagent")
    assert asked[1].count(REMINDER) == 1
    assert request.count("For a.js:") == 1


def compact_opencode(chat):
    info = chat.conversation.call(f"/session/{chat.conversation.id}/message")[-1]["info"]
    chat.conversation.post("summarize", {key: info[key] for key in ("providerID", "modelID")})


def compact_over_rpc(chat):
    answer = chat.conversation.request("compact")
    assert answer["success"], answer


@pytest.mark.parametrize(
    ("make", "compact"),
    [(OpenCode, compact_opencode), (Pi, compact_over_rpc), (Omp, compact_over_rpc)],
    ids=["opencode", "pi", "omp"],
)
def test_a_reminder_comes_again_after_a_compaction(sandbox, model, make, compact):
    host = make(sandbox, model)
    if make is Omp:
        host.use_folder(host.folder, compaction={"keepRecentTokens": 100})
    with host.session(taught(host)) as chat:
        chat.say("go", host.write("a.js", "let a;"))
        for _ in range(2):  # a host keeps its latest turns, and compacts no short conversation
            chat.say("more", "So much to say. " * 6000)
        compact(chat)
        request = chat.say("after the summary", host.write("b.js", "let b;"))
    assert REMINDER in request.partition("after the summary")[2]
