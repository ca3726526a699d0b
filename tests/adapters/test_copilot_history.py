"""Events in the shapes that Copilot CLI 1.0.102 writes."""

import json
import uuid

import pytest

from rematch_copilot.history import HISTORY, transcript_of
from rematch_copilot.vocabulary import tool_call
from rematch_core.api import Abort, Input, Source, ToolCall, ToolResult, TurnEnd
from support.histories import import_history

TIME = "2026-05-01T10:00:00.000Z"


def row(kind, agent=None, **data):
    own = {"agentId": agent} if agent else {}
    return {"type": kind, "data": data, "id": uuid.uuid4().hex, "timestamp": TIME, **own}


def user(text, **more):
    return row("user.message", content=text, **more)


def write(*rows):
    path = transcript_of("s1")
    path.parent.mkdir(parents=True, exist_ok=True)
    start = row("session.start", sessionId="s1", startTime=TIME, context={"cwd": "/code/shop"})
    path.write_text("".join(json.dumps(each) + "\n" for each in [start, *rows]))
    return path


@pytest.fixture
def read(sandbox):
    return lambda *rows: [found.record for found in HISTORY.read(Source(write(*rows)))][1:]


def answer(content, **fields):
    response = {"responseKind": "ask_user", "requestedSchema": {"properties": fields}}
    return row("human_response.recorded", response=response | {"content": content})


BLOCK = row("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Go on."})
CALL = row(
    "assistant.message",
    content="",
    toolRequests=[{"toolCallId": "c", "name": "bash", "arguments": {"command": "make"}}],
)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([user("hello", transformedContent="remember: no")], [("typed", "hello")]),
        ([user("use uv", delivery="steering")], [("busy", "use uv")]),
        ([user("/fix it")], [("command", "/fix it")]),
        ([user("/etc/hosts is wrong")], [("typed", "/etc/hosts is wrong")]),
        ([BLOCK, user("Go on.", delivery="queued")], []),
        ([BLOCK, user("mine", delivery="queued"), user("Go on.")], [("typed", "mine")]),
        ([user("remember: no", source="schedule-1")], []),
        ([user("remember: no", agent="a")], []),
        ([user("Carry on.", isAutopilotContinuation=True)], []),
        ([answer({"a": "p", "b": "small"}, a={"enum": ["p"]}, b={})], [("answer", "small")]),
        ([answer({"a": "remember: no"}, a={"default": "remember: no"})], []),
    ],
)
def test_only_what_was_typed_is_an_input(read, rows, expected):
    assert [(r.how, r.text) for r in read(*rows) if isinstance(r, Input)] == expected


def test_a_rejection_is_an_abort_with_its_reason_and_no_error(read):
    refusal = {"kind": "denied-interactively-by-user", "feedback": "use just"}
    records = read(
        CALL,
        row("permission.completed", toolCallId="c", result=refusal),
        row("tool.execution_complete", toolCallId="c", success=False, error={"message": "No."}),
    )
    assert [type(record) for record in records] == [ToolCall, Abort, Input, ToolResult]
    assert (records[2].how, records[2].text, records[3].error) == ("rejection", "use just", False)


def test_a_failed_command_is_an_error_without_the_hooks_text(read):
    guidance = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nA lesson.'
    content = {"content": f"no\n<shellId: 7 completed with exit code 2>{guidance}"}
    _, result = read(
        CALL, row("tool.execution_complete", toolCallId="c", success=True, result=content)
    )
    assert result.output == "no\n<exited with exit code 2>"
    assert result.error


@pytest.mark.parametrize(
    ("usage", "provider"),
    [({}, "github-copilot"), ({"isByok": True, "providerType": "azure"}, "azure")],
)
def test_a_turn_names_whose_server_answered(read, usage, provider):
    records = read(row("session.usage_record", usage=usage), row("assistant.message", content="ok"))
    assert [record.provider for record in records if isinstance(record, TurnEnd)] == [provider]


def test_a_patch_gives_its_files_and_what_it_adds():
    call = tool_call("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+x = 1\n*** End Patch")
    assert (call.tool, call.files()) == ("edit", [("a.py", "x = 1")])


def test_the_agents_own_files_are_not_history(sandbox):
    files = write(user("hello")).with_name("files")
    files.mkdir()
    (files / "data.jsonl").write_text('{"rows": 1}\n')
    found = import_history(sandbox)
    assert (found["sessions"], found["skipped"], sandbox.warnings) == (1, 0, [])
