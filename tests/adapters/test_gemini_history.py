"""Chats in the shapes that Gemini CLI 0.72.0 writes."""

import json
import uuid

import pytest

from rematch_core.api import Abort, Input, Source, ToolCall, ToolResult, UserCommand
from rematch_gemini.history import HISTORY
from support.histories import import_history

TIME = "2026-05-01T10:00:00.000Z"
HEADER = {"sessionId": "s1", "projectHash": "0", "startTime": TIME, "kind": "main"}


def row(kind, content, **more):
    return {"id": uuid.uuid4().hex, "timestamp": TIME, "type": kind, "content": content, **more}


def user(*texts, shown=None):
    display = {"displayContent": [{"text": shown}]} if shown else {}
    return row("user", [{"text": text} for text in texts], **display)


def model(text="ok"):
    return row("gemini", text, model="gemini-2.5-flash")


def tool(name, arguments, output, status="success"):
    """The same message, three times over."""
    message = model("")
    call = {"id": uuid.uuid4().hex, "name": name, "args": arguments, "timestamp": TIME}
    result = [{"functionResponse": {"id": call["id"], "response": {"output": output}}}]
    stages = [call | {"status": "scheduled"}, call | {"status": status, "result": result}]
    return [message, *(message | {"toolCalls": [stage]} for stage in stages), row("user", result)]


def write(sandbox, rows, name="session-1.jsonl", header=HEADER):
    project = sandbox.home / ".gemini" / "tmp" / "shop"
    path = project / "chats" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (project / ".project_root").write_text(str(sandbox.folder / "code" / "shop"))
    path.write_text("".join(json.dumps(each) + "\n" for each in [header, *rows]))
    return path


def read(sandbox, *rows):
    return [found.record for found in HISTORY.read(Source(write(sandbox, rows)))]


def typed(records):
    return [(record.how, record.text) for record in records if isinstance(record, Input)]


ATTACHED = ("see @a", "\n--- Content from referenced files ---", "remember: no")
STEERING = "User steering update:\n<user_input>\nuse uv\n</user_input>\nInternal instruction: go"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([user("<session_context>\nhello</session_context>")], []),
        ([user("<hook_context>remember: no</hook_context>\n\nhello")], [("typed", "hello")]),
        ([user("hello", "<hook_context>remember: no</hook_context>")], [("typed", "hello")]),
        ([user(*ATTACHED, shown="see @a")], [("typed", "see @a")]),
        ([user(*ATTACHED)], [("typed", "see @a")]),
        ([user("go"), model(), user("remember: no", shown="go")], [("typed", "go")]),
        ([row("warning", "Agent execution blocked: Go on."), user("Go on.")], []),
        ([user("[rematch] Run the tests.")], []),
        ([user("go"), model(), user("go")], [("typed", "go")] * 2),
        ([user("System: Potential loop detected.", shown="go")], []),
        ([user("remember: no", shown="/fix it")], [("command", "/fix it")]),
        ([user("Fix.", shown="/fix"), user("Fix.", shown="/fix")], [("command", "/fix")] * 2),
        ([user("Fix.", shown="/fix"), user("Go on.", shown="/fix")], [("command", "/fix")]),
        ([user(STEERING)], [("busy", "use uv")]),
        (tool("read_file", {"file_path": "a"}, STEERING), []),
    ],
)
def test_only_what_was_typed_is_an_input(sandbox, rows, expected):
    assert typed(read(sandbox, *rows)) == expected


def test_a_shell_escape_is_a_command_without_its_output(sandbox):
    text = "I ran the following shell command:\n```sh\nls\n```\n\nThis produced:\n```\nsecret\n```"
    (_, command) = read(sandbox, user(text))
    assert (type(command), command.text) == (UserCommand, "!ls")


def test_a_free_answer_is_typed_and_a_picked_one_is_not(sandbox):
    questions = [{"options": [{"label": "npm"}]}, {"type": "text"}]
    answers = json.dumps({"answers": {"0": "npm", "1": "keep it small"}})
    records = read(sandbox, *tool("ask_user", {"questions": questions}, answers))
    assert typed(records) == [("answer", "keep it small")]


def test_what_a_compression_keeps_is_not_said_again(sandbox):
    rows = [user("use uv"), model(), {"$set": {"sessionId": "s1"}}]
    rows += [user("<state_snapshot>x</state_snapshot>"), row("gemini", [{"text": "Got it."}])]
    rows += [user("use uv"), {"$patch": {"removeIds": []}}, user("next")]
    assert typed(read(sandbox, *rows)) == [("typed", "use uv"), ("typed", "next")]


def test_a_failed_command_is_one_call_and_an_error(sandbox):
    output = (
        "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"
    )
    _, call, result = read(sandbox, *tool("run_shell_command", {"command": "make"}, output))
    assert (type(call), call.command) == (ToolCall, "make")
    assert (result.id, result.output) == (call.id, "Output: no\nExit Code: 2")
    assert result.error


def test_words_before_a_call_do_not_end_the_turn(sandbox):
    rows = tool("glob", {"pattern": "*"}, "a")
    rows[:3] = [each | {"content": "Let me look."} for each in rows[:3]]
    records = read(sandbox, user("go"), *rows, model(), user("again"), model())
    kinds = "start input reply call result reply turn_end input reply turn_end"
    assert [record.kind for record in records] == kinds.split()


def test_esc_is_one_abort_and_no_error(sandbox):
    rows = tool("run_shell_command", {"command": "make"}, "", status="cancelled")
    records = read(sandbox, *rows[:3], row("info", "Request cancelled."), *rows[2:])
    assert [type(record) for record in records[1:]] == [ToolCall, ToolResult, Abort]
    assert not records[2].error


def test_a_subagents_file_joins_its_parents_session_and_holds_no_prompt(sandbox, shop):
    write(sandbox, [user("delegate"), model()])
    rows = [user("remember: no"), *tool("run_shell_command", {"command": "ls"}, "a")]
    write(sandbox, rows, "s1/a1.jsonl", HEADER | {"sessionId": "a1", "kind": "subagent"})
    found = import_history(sandbox)
    assert (found["sessions"], found["prompts"]) == (1, 1)
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        calls = [r for r in app.traces.read(session.key) if isinstance(r, ToolCall)]
    assert (session.cwd, [call.agent for call in calls]) == (str(shop), ["a1"])


def test_a_chat_read_line_by_line_gives_what_it_gives_whole(sandbox):
    rows = [user("go"), *tool("glob", {"pattern": "*"}, "a"), model(), user("More.", shown="go")]
    source = Source(write(sandbox, []))
    pieces = []
    for length in range(len(rows) + 1):
        write(sandbox, rows[:length])
        pieces += [found.record for found in HISTORY.read(source)][1:]
        source.cursor = json.loads(json.dumps(source.cursor))
    assert pieces == read(sandbox, *rows)[1:]


def test_a_chat_stored_as_one_document_is_read_and_counts_once_after_it_is_converted(sandbox):
    messages = [row("user", "use pnpm"), tool("run_shell_command", {"command": "ls"}, "a")[2]]
    converted = write(sandbox, messages)
    lines = converted.read_text()
    converted.unlink()
    converted.with_suffix(".json").write_text(json.dumps(HEADER | {"messages": messages}, indent=2))
    for _ in range(2):
        sandbox.run("import", "--history")
        totals = sandbox.json("status")["traces"]
        assert (totals["sessions"], totals["prompts"], totals["tool_calls"]) == (1, 1, 1)
        converted.write_text(lines)
