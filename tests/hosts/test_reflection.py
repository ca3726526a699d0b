"""Reflection through the real Claude Code, on a scripted model: this shows the
plumbing, never quality.
"""

import json
import time

import pytest

from rematch_core.api import FLAG_THRESHOLD, Login, record_login
from rematch_core.testing.scripted import Say
from rematch_plugins.reflection.flagger.score import score
from support.claude_code import ClaudeCode
from support.reflection import PNPM, QUIET, Reflector, dialogue, edit, model_status, skills


@pytest.fixture
def host(sandbox, model):
    host = ClaudeCode(sandbox, model)
    for name in ("npm", "pnpm"):
        sandbox.program(name)
    sandbox.run("install", host.name)
    with host.on_path():
        yield host


@pytest.fixture
def reflector(host):
    reflector = Reflector(host.model, host.answer)
    reflector.corrections[QUIET] = {}
    return reflector


def correct_quietly(host, shop):
    with host.session(shop) as chat:
        chat.say("add left-pad", host.shell("npm install left-pad"), "Added it.")
        chat.say(QUIET, host.shell("pnpm add left-pad"), "Added it with pnpm.")


def test_a_correction_that_the_flagger_missed_becomes_an_entry_through_sealed_calls(
    host, shop, reflector
):
    sandbox = host.sandbox
    fired = host.sandbox.folder / "tmp" / "fired"
    hook = [{"hooks": [{"type": "command", "command": f"echo fired >> '{fired}'"}]}]
    (sandbox.home / ".claude" / "settings.json").write_text(
        json.dumps({"hooks": {"UserPromptSubmit": hook}})
    )
    reflector.edits.append(edit("add", PNPM, offending="b1", corrected="a1"))
    assert score(QUIET, "Added it.") < FLAG_THRESHOLD
    correct_quietly(host, shop)

    entry = skills(sandbox)["use-pnpm"]
    assert (entry.status, entry.origin, len(entry.evidence)) == ("provisional", "model", 1)
    assert [call["outcome"] for call in model_status(sandbox)["calls"]] == ["ok", "ok"]
    assert {request.body["model"] for request in reflector.requests} == {
        host.model.requests[0].body["model"]
    }
    assert {tool["name"] for r in reflector.requests for tool in r.body["tools"]} == {
        "StructuredOutput"
    }
    assert len(fired.read_text().splitlines()) == 2
    assert len(list((sandbox.home / ".claude" / "projects").rglob("*.jsonl"))) == 1
    assert sandbox.json("status")["traces"]["sessions"] == 1
    assert not sandbox.processes()
    assert PNPM["description"] in host.once(shop, "hello")


@pytest.mark.parametrize(("second", "status"), [(PNPM, "provisional"), (None, "refused")])
def test_a_lint_failure_gets_exactly_one_retry(host, shop, reflector, second, status):
    faulty = PNPM | {"laws": ["Follow https://pnpm.example/install."]}
    reflector.edits.extend([edit("add", faulty), edit("add", second or faulty), edit("add", PNPM)])
    correct_quietly(host, shop)
    host.sandbox.run("reflect")
    assert len(reflector.edited) == 2
    assert "[network]" in reflector.lessons_written[1]["findings"][0]
    assert skills(host.sandbox)["use-pnpm"].status == status


def from_another_model(host):
    def reply(data, lesson):
        answer = host.answer({"edits": [edit("add", PNPM)(data, lesson)]})
        return Say(uses=(answer,), model="claude-other-1")

    return reply


BAD_REPLIES = {
    "wrong model": from_another_model,
    "score field": lambda host: edit("add", PNPM, score=0.99),
    "not JSON": lambda host: "Sure! I would add a lesson about pnpm.",
}


@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_a_bad_reply_stages_nothing_and_leaves_the_lesson_pending(host, shop, reflector, fault):
    sandbox = host.sandbox
    reflector.edits.extend([BAD_REPLIES[fault](host), edit("add", PNPM)])
    correct_quietly(host, shop)
    status = model_status(sandbox)
    assert skills(sandbox) == {}
    assert status["lessons_to_write"] == len(reflector.edited) == 1
    assert status["calls"][0]["outcome"] != "ok"
    assert status["calls"][0]["tokens"] > 0
    with sandbox.app() as app:
        key = app.sessions.recent()[0].key
    sandbox.run("reflect", key)
    assert list(skills(sandbox)) == ["use-pnpm"]
    assert len(reflector.classified) == 1


def test_history_from_a_withdrawn_model_is_read_by_the_default_one(host, shop, reflector):
    records = dialogue(QUIET, provider="anthropic")
    records[-1].model = "claude-withdrawn-1-20240101"
    key = host.sandbox.store_session(shop, records, at=time.time() - 400 * 86400, harness=host.name)
    record_login(host.sandbox.root, key, Login("anthropic", host.model.url, "API key"))
    reflector.edits.append(edit("add", PNPM))
    wire = host.model.wires["/v1/messages"]

    def aside(request, answer=host.model.aside):
        return "unused" if "withdrawn" in request.body["model"] else answer(request)

    host.model.aside = aside
    host.model.wires["/v1/messages"] = lambda r, say: (
        None if "withdrawn" in r.body["model"] else wire(r, say)
    )
    host.sandbox.run("reflect")
    assert list(skills(host.sandbox)) == ["use-pnpm"]
