"""Each host's ways of typing that are not a plain prompt."""

import json
import os

import pytest

from rematch_claude_code.history import HISTORY
from rematch_codex.history import HISTORY as CODEX
from rematch_core.api import Input, Source, append, exchanges, read_part
from rematch_harness_kit.pi_family.history import Reader
from rematch_harness_kit.pi_family.prompts import Prompts
from rematch_opencode.transcript import Transcript as OpenCodeTranscript
from rematch_plugins.history.read import READING
from support.claude_files import Transcript
from support.histories import import_history

QUESTIONS = [
    {"question": "Which store?", "options": [{"label": "SQLite"}, {"label": "Files, plain"}]},
    {"question": "Tests?", "options": [{"label": "Yes"}]},
]
COMMAND = "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"


def said(records):
    return [(record.how, record.text) for record in records if isinstance(record, Input)]


def read(history, path):
    return said(found.record for found in history.read(Source(path, {})))


def imported(sandbox, transcript):
    counts = import_history(sandbox, transcript.save(sandbox.home))
    return counts["prompts"], stored(sandbox)


def stored(sandbox):
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        return said(exchange.input for exchange in exchanges(app.traces.read(session.key)))


def test_a_commands_arguments_are_heard_and_are_no_prompt_in_the_counts(sandbox):
    transcript = Transcript("/work").prompt(f"{COMMAND}<command-args>use pnpm here</command-args>")
    transcript.prompt("<command-name>/model</command-name>\n<command-args>opus</command-args>")
    assert imported(sandbox, transcript) == (0, [("command", "/fix use pnpm here")])


def test_a_prompt_that_shares_its_block_with_a_reminder_is_heard(sandbox):
    transcript = Transcript("/work").prompt(
        "<system-reminder>Never yarn.</system-reminder>\nuse pnpm"
    )
    assert imported(sandbox, transcript) == (1, [("typed", "use pnpm")])


def test_a_wrapper_alone_is_counted_but_not_heard(sandbox):
    transcript = Transcript("/work").prompt("<system_instruction>Never yarn.</system_instruction>")
    assert imported(sandbox, transcript) == (1, [])


def test_a_note_with_an_approval_is_heard(tmp_path):
    transcript = Transcript("/work").shell("make", "ok")
    transcript.rows[-1]["message"]["content"].append({"type": "text", "text": "but keep it quiet"})
    transcript.call("ToolSearch", {}, [{"type": "tool_reference", "tool_name": "Read"}])
    transcript.rows[-1]["message"]["content"].append({"type": "text", "text": "Tool loaded."})
    assert read(HISTORY, transcript.save(tmp_path)) == [("approval", "but keep it quiet")]


def test_of_a_plans_hand_off_only_the_note_is_heard(tmp_path):
    text = (
        "Implement the following plan:\n\n# Plan\nNever yarn.\n\n"
        "User feedback on this plan: small commits"
    )
    assert read(HISTORY, Transcript("/work").prompt(text).save(tmp_path)) == [
        ("approval", "small commits")
    ]


@pytest.mark.parametrize(
    ("tool", "answer", "notes", "typed"),
    [
        ("AskUserQuestion", "SQLite, Files, plain", "", []),
        ("AskUserQuestion", "Files, plain, but never JSON", "", [("answer", "but never JSON")]),
        ("AskUserQuestion", "SQLite", "no ORM", [("answer", "no ORM")]),
        ("AskUserQuestion", "no ORM", "no ORM", [("answer", "no ORM")]),
        ("mcp__web__get", "planted", "", []),
    ],
)
def test_of_an_answer_only_what_was_typed_is_heard(tmp_path, tool, answer, notes, typed):
    transcript = Transcript("/work").call(tool, {"questions": QUESTIONS}, "answered")
    transcript.rows[-1]["toolUseResult"] = {
        "questions": QUESTIONS,
        "answers": {"Which store?": answer, "Tests?": "Yes"},
        "annotations": {"Which store?": {"notes": notes}},
    }
    assert read(HISTORY, transcript.save(tmp_path)) == typed


def test_codex_hears_the_note_in_an_answer(tmp_path):
    output = json.dumps(
        {"answers": {"store": {"answers": ["None of the above", "user_note: no ORM"]}}}
    )
    rows = [{"type": "session_meta", "payload": {"id": "s", "cwd": "/work"}}]
    for name in ("request_user_input", "shell"):
        call = {"type": "function_call", "name": name, "call_id": name, "arguments": "{}"}
        result = {"type": "function_call_output", "call_id": name, "output": output}
        rows += [{"type": "response_item", "payload": item} for item in (call, result)]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert read(CODEX, path) == [("answer", "no ORM")]


def test_omp_hears_custom_input_and_notes(tmp_path):
    reader = Reader(
        tmp_path / "s.jsonl", {"header": {"id": "s", "at": 1, "cwd": "/work", "lasting_ids": True}}
    )
    results = [
        {"selectedOptions": ["SQLite"], "note": "no ORM"},
        {"customInput": "only quick ones"},
    ]
    message = {
        "role": "toolResult",
        "toolCallId": "c",
        "toolName": "ask",
        "details": {"results": results},
    }
    assert said(reader.feed({"type": "message", "message": message})) == [
        ("answer", "no ORM\n\nonly quick ones")
    ]


def test_pi_keeps_the_arguments_of_a_template_and_not_its_text():
    prompts = Prompts(unattended=False)
    prompts.expect({"text": "/fix use pnpm", "source": "interactive"})
    inputs = prompts.of({"role": "user", "content": "Fix it, and always test. use pnpm"})
    assert said(record for record in inputs if record.human is not False) == [
        ("command", "/fix use pnpm")
    ]


def test_opencode_hears_an_answer_that_was_no_option():
    state = {
        "status": "completed",
        "input": {"questions": QUESTIONS},
        "metadata": {"answers": [["no ORM"], ["Yes"]]},
    }
    part = {"type": "tool", "tool": "question", "callID": "c", "state": state}
    message = {"info": {"role": "assistant", "time": {"created": 1}}, "parts": [part]}
    assert said(OpenCodeTranscript({"id": "s"}).records([message])) == [("answer", "no ORM")]


def as_an_earlier_release_stored_it(sandbox, reading):
    """It heard no commands. The first marked neither its parts nor its stamps."""
    (part,) = sandbox.root.traces.rglob("history-*.jsonl")
    records = [record for record in read_part(part) if getattr(record, "how", "") != "command"]
    append(part.with_name(part.name.replace(f"-{READING}.", f"{reading}.")), records)
    os.remove(part)
    with sandbox.app() as app:
        marks = (f"/{READING}", reading.replace("-", "/"))
        app.store.execute("UPDATE sources SET stamp = replace(stamp, ?, ?)", *marks)


@pytest.fixture(params=["", "-2"])
def earlier(sandbox, request):
    transcript = (
        Transcript("/work").prompt(f"{COMMAND}<command-args>use pnpm</command-args>").reply("Yes.")
    )
    path = transcript.prompt("go on").reply("Done.").save(sandbox.home)
    import_history(sandbox, path)
    as_an_earlier_release_stored_it(sandbox, request.param)
    return path


def test_a_stored_history_is_read_again_once_and_counts_nothing_twice(sandbox, earlier):
    assert stored(sandbox) == [("typed", "go on")]
    assert not any(import_history(sandbox).values())
    assert stored(sandbox) == [("command", "/fix use pnpm"), ("typed", "go on")]
    (part,) = sandbox.root.traces.rglob("history-*.jsonl")
    assert part.read_text().count("go on") == 1


def test_reading_again_keeps_what_the_host_has_dropped_since(sandbox, earlier):
    earlier.write_bytes(b"".join(earlier.read_bytes().splitlines(keepends=True)[:2]))
    import_history(sandbox)
    assert len(sandbox.files_holding("Yes.")) == 1
    assert stored(sandbox) == [("command", "/fix use pnpm"), ("typed", "go on")]


def test_a_stored_history_whose_transcript_is_gone_stays(sandbox, earlier):
    earlier.unlink()
    import_history(sandbox)
    assert stored(sandbox) == [("typed", "go on")]


def test_a_queued_prompt_that_a_compaction_swallowed_is_heard(tmp_path):
    transcript = Transcript("/work").prompt("start")
    for operation in ("enqueue", "dequeue"):
        transcript.rows.append(
            {"type": "queue-operation", "operation": operation, "content": "one commit each"}
        )
    transcript.prompt("A summary.", isCompactSummary=True)
    assert read(HISTORY, transcript.save(tmp_path)) == [
        ("typed", "start"),
        ("busy", "one commit each"),
    ]


def test_reading_again_keeps_the_repository_of_a_folder_that_is_gone(sandbox, shop):
    worktree = sandbox.home / "fix-login"
    sandbox.git(shop, "worktree", "add", worktree)
    (worktree / "web").mkdir()
    transcript = Transcript(str(worktree / "web")).prompt("go on")
    transcript.call("Read", {"file_path": str(worktree / "web" / "a.ts")})
    import_history(sandbox, transcript.save(sandbox.home))
    as_an_earlier_release_stored_it(sandbox, "-2")
    sandbox.git(shop, "worktree", "remove", worktree)
    import_history(sandbox)
    with sandbox.app() as app:
        (session,) = app.sessions.recent()
        assert session.branch == app.projects.find(str(shop)).branch
        calls = [record for record in app.traces.read(session.key) if record.kind == "call"]
        assert [list(call.paths) for call in calls] == [["web/a.ts"]]
