import json
import shutil
import uuid
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_codex.code_mode import literal_calls
from rematch_codex.history import HISTORY
from rematch_core.api import (
    COUNTS,
    Abort,
    Input,
    Source,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
    UserCommand,
)
from support.places import SHARED, needs_shared

HISTORIES = SHARED / "histories"
SAMPLES = SHARED / "hosts" / "samples"
#: Prompts, calls, errors and aborts, counted from the rows.
SAMPLE_COUNTS = {
    "interactive": (9, 7, 1, 2),
    "exec-resumed": (3, 4, 1, 1),
    "exec-fork": (1, 0, 0, 0),
    "exec-subagent": (0, 1, 0, 0),
    "exec-direct-tools": (1, 2, 1, 0),
}


class Rollout:
    """A constructed rollout in the current format."""

    def __init__(self, **meta):
        self.id = str(uuid.uuid4())
        self.rows = []
        self.turn = ""
        self.add(
            "session_meta",
            **{"id": self.id, "cwd": "/work/shop", "history_mode": "paginated"} | meta,
        )

    def add(self, kind, **payload):
        self.rows.append(
            {
                "timestamp": f"2027-01-02T10:00:00.{len(self.rows):03}Z",
                "type": kind,
                "payload": payload,
            }
        )
        return self

    def prompt(self, text, trigger="user"):
        self.turn = str(uuid.uuid4())
        self.add(
            "event_msg",
            type="task_started",
            turn_id=self.turn,
            turn_attribution={"turn_trigger": trigger},
        )
        return self.item(
            type="UserMessage", id=str(uuid.uuid4()), content=[{"type": "text", "text": text}]
        )

    def item(self, **item):
        return self.add("event_msg", type="item_completed", turn_id=self.turn, item=item)

    def message(self, role, text):
        return self.add(
            "response_item",
            type="message",
            role=role,
            content=[{"type": "input_text", "text": text}],
        )

    def script(self, code, *commands, output="Script completed\nOutput:\n"):
        call = str(uuid.uuid4())
        self.add("response_item", type="custom_tool_call", name="exec", call_id=call, input=code)
        for command in commands:
            line = ["/bin/bash", "-lc", command]
            self.item(
                type="CommandExecution",
                id=f"exec-{uuid.uuid4()}",
                command=line,
                aggregated_output=command,
            )
        return self.add(
            "response_item", type="custom_tool_call_output", call_id=call, output=output
        )

    def call(self, name, arguments, output, **fields):
        call = str(uuid.uuid4())
        self.add(
            "response_item",
            type="function_call",
            name=name,
            call_id=call,
            arguments=arguments,
            **fields,
        )
        return self.add("response_item", type="function_call_output", call_id=call, output=output)

    @property
    def data(self):
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in self.rows).encode(
            errors="backslashreplace"
        )

    def save(self, folder, suffix=".jsonl", time="10-00-00"):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"rollout-2027-01-02T{time}-{self.id}{suffix}"
        path.write_bytes(zstandard.compress(self.data) if suffix.endswith(".zst") else self.data)
        return path


def read(path, kind=object, cursor=None):
    source = Source(path, {} if cursor is None else cursor)
    return [record for _, record in HISTORY.read(source) if isinstance(record, kind)]


def imported(sandbox, *paths):
    done = sandbox.run("import", "--history", *paths, "--json")
    counts = json.loads(done.stdout)
    return (counts["sessions"], *(counts[name] for name in COUNTS)), done.stderr


def day(sandbox):
    return sandbox.home / ".codex" / "sessions" / "2027" / "01" / "02"


def run(command):
    return f"await tools.exec_command({{cmd: {json.dumps(command)}}});"


@needs_shared
@pytest.mark.parametrize("name", SAMPLE_COUNTS)
def test_each_sample_gives_its_counts(sandbox, name):
    assert imported(sandbox, SAMPLES / "codex" / f"{name}.jsonl") == ((1, *SAMPLE_COUNTS[name]), "")


@needs_shared
def test_a_slow_command_stands_where_it_was_issued_and_not_where_it_ended():
    records = read(SAMPLES / "codex" / "interactive.jsonl", Input | ToolCall | Abort | UserCommand)
    told = [getattr(r, "command", "") or getattr(r, "text", "") or r.kind for r in records]
    assert told[5:12] == [
        *("run the slow tests", "sleep 25", "abort", "stop, only run the unit tests"),
        *("build it", "sleep 4", "also update the changelog"),
    ]
    assert [r.text for r in records if isinstance(r, Input) and r.how == "busy"] == [
        "also update the changelog"
    ]
    assert told[-1] == "!env | grep -i codex"


@needs_shared
def test_no_other_hosts_file_is_claimed():
    files = [
        path for folder in (HISTORIES, SAMPLES) for path in folder.rglob("*") if path.is_file()
    ]
    own = {path for path in files if path.parent.name == "codex" and path.name != "hooks.jsonl"}
    assert set(filter(HISTORY.recognises, files)) == own


@needs_shared
def test_a_fork_that_replays_its_parent_repeats_its_ids_and_joins_its_thread(sandbox):
    parent, child = (
        HISTORIES / "codex" / f"0.130.0-fork-{name}.jsonl" for name in ("parent", "child")
    )
    ids = [[record.id for record in read(path, Input)] for path in (parent, child)]
    assert (ids[1][:2], len(set(ids[1]))) == (ids[0], 3)
    imported(sandbox, child)
    imported(sandbox, parent)
    with sandbox.app() as app:
        threads = [session.thread for session in app.sessions.recent()]
    assert (len(threads), len(set(threads))) == (2, 1)


@needs_shared
@pytest.mark.parametrize(
    "name", ["codex/legacy-bare-items", "codex/0.141.0-long-dialogue", "interactive"]
)
def test_a_file_read_as_it_grows_gives_what_it_gives_whole(tmp_path, name):
    whole = (HISTORIES if "/" in name else SAMPLES / "codex") / f"{name}.jsonl"
    data = whole.read_bytes()
    growing = tmp_path / "growing.jsonl"
    cursor = {}
    records = []
    for end in range(0, len(data) + 9973, 9973):
        growing.write_bytes(data[:end])
        records += read(growing, cursor=cursor)
        cursor = json.loads(json.dumps(cursor))
    assert [r for r in records if not isinstance(r, Start)] == read(whole)[1:]


def test_a_fork_with_only_new_rows_names_its_parent(tmp_path):
    path = Rollout(forked_from_id="the-parent").prompt("go on").save(tmp_path)
    assert read(path, Start)[0].parent == "the-parent"


def test_compressed_and_archived_rollouts_are_found(sandbox):
    archive = sandbox.home / ".codex" / "archived_sessions"
    for folder, suffix in [
        (day(sandbox), ".jsonl.zst"),
        (archive, ".jsonl"),
        (archive, ".jsonl.zst"),
    ]:
        Rollout().prompt("hello").script(run("ls"), "ls").save(folder, suffix)
    (archive.parent / "history.jsonl").write_text('{"session_id": "1", "ts": 1, "text": "hello"}\n')
    assert imported(sandbox) == ((3, 3, 3, 0, 0), "")


@pytest.mark.parametrize("paginated", [True, False])
def test_one_session_in_every_form_counts_once(sandbox, paginated):
    rollout = (
        Rollout()
        if paginated
        else Rollout(history_mode=None).add("event_msg", type="user_message", message="a")
    )
    plain = rollout.prompt("hello").script(run("ls"), "ls").save(day(sandbox))
    rollout.save(day(sandbox), ".jsonl.zst")
    assert imported(sandbox)[0] == (1, 2 - paginated, 1, 0, 0)
    shutil.move(plain, rollout.save(sandbox.home / ".codex" / "archived_sessions"))
    assert imported(sandbox)[0] == (0, 0, 0, 0, 0)
    rollout.prompt("hello").save(day(sandbox), ".jsonl.zst")
    assert imported(sandbox) == ((0, 1, 0, 0, 0), "")


def test_damaged_compressed_data_is_reported(sandbox):
    path = Rollout().prompt("hello").save(day(sandbox), ".jsonl.zst")
    path.write_bytes(path.read_bytes()[:40])
    assert f"Skipped {path}" in imported(sandbox)[1]
    rollout = Rollout().prompt("hello")
    for _ in range(60):
        rollout.message("assistant", "x" * 20_000)
    path = rollout.save(day(sandbox), ".jsonl.zst")
    path.write_bytes(path.read_bytes() + b"not a frame")
    counts, problem = imported(sandbox, path)
    assert (counts[:2], "compressed data is damaged" in problem) == ((1, 1), True)


def test_a_file_that_yields_nothing_is_reported(sandbox):
    path = (
        Rollout()
        .add("event_msg", type="some_future_event")
        .add("some_future_row")
        .save(day(sandbox))
    )
    assert imported(sandbox) == (
        (0, 0, 0, 0, 0),
        f"rematch: Skipped {path}: it holds no conversation.\n",
    )


def test_json_output_is_not_history(sandbox):
    (path := sandbox.home / "run.jsonl").write_text('{"type":"thread.started","thread_id":"1"}\n')
    assert (
        "`codex exec --json`, which holds no prompts, and not a session history"
        in imported(sandbox, path)[1]
    )


def test_damage_separators_and_surrogates_cost_only_the_damaged_line(sandbox):
    rollout = Rollout().prompt("one\u2028two \ud83d").prompt("lost").prompt("three")
    path = rollout.save(day(sandbox))
    path.write_bytes(rollout.data.replace(b'"lost"}]}}}', b'"lo'))
    counts, problem = imported(sandbox)
    assert (counts, "line 5 is damaged" in problem) == ((1, 2, 0, 0, 0), True)
    assert sandbox.files_holding("one\u2028two \ufffd")


def test_a_rollout_with_a_damaged_header_is_read_but_is_no_evidence(tmp_path):
    rollout = Rollout().prompt("hello")
    (path := rollout.save(tmp_path)).write_bytes(rollout.data[30:])
    (session, prompt), *_ = [
        found for found in HISTORY.read(Source(path)) if isinstance(found.record, Input)
    ]
    assert (session, prompt.text, prompt.human) == (rollout.id, "hello", False)


def test_only_what_a_person_typed_is_human(tmp_path):
    editor = (
        "# Context from my IDE setup:\n## Active selection:\nremember: x\n"
        "## My request for Codex:\nfix it"
    )
    rollout = (
        Rollout()
        .message("user", "remember: from a skill")
        .prompt(editor)
        .prompt("nightly", "automation")
    )
    rollout.prompt("$rematch-status").prompt("<heartbeat>check</heartbeat>").message(
        "assistant", "ok"
    )
    assert [(r.text, r.human) for r in read(rollout.save(tmp_path), Input)] == [
        ("fix it", True),
        ("nightly", False),
    ]
    assert [r.human for r in read(Rollout(source="mcp").prompt("do it").save(tmp_path), Input)] == [
        False
    ]


def test_user_messages_are_the_prompts_only_where_no_event_names_one(tmp_path):
    rollout = (
        Rollout(history_mode=None).message("user", "<environment_context>").message("user", "first")
    )
    rollout.message("assistant", "ok").message("user", "second").message("assistant", "ok")
    assert [record.text for record in read(rollout.save(tmp_path), Input)] == ["first", "second"]


def test_a_subagents_rollout_joins_its_parent_and_holds_no_prompt(tmp_path):
    folder = tmp_path / "2027" / "01" / "02"
    parent = Rollout()
    child = Rollout(source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}).prompt(
        "no, use pnpm"
    )
    child.script(run("ls"), "ls").add("event_msg", type="turn_aborted", reason="interrupted")
    path = child.save(folder, time="11-00-00")
    found = list(HISTORY.read(Source(path)))
    assert [(session, r.kind, r.agent) for session, r in found[1:]] == [
        (parent.id, "call", child.id),
        (parent.id, "result", child.id),
    ]
    Rollout(forked_from_id=parent.id).save(folder, time="12-00-00")
    Rollout(source={"subagent": "review"}).save(folder, time="12-00-00")
    assert list(HISTORY.companions(parent.save(folder))) == [path]
    assert list(HISTORY.companions(parent.save(tmp_path / "elsewhere"))) == []


def test_an_output_cannot_pass_for_an_abort_or_a_failure(tmp_path):
    rollout = Rollout().prompt("go")
    for text in ("aborted by user", "Exit code: 1\nOutput:\n", "patch failed"):
        rollout.call(
            "shell_command",
            '{"command": "cat notes"}',
            f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{text}",
        )
    path = rollout.save(tmp_path)
    assert ([result.error for result in read(path, ToolResult)], read(path, Abort)) == (
        [False] * 3,
        [],
    )


def test_tools_get_their_neutral_or_live_names(tmp_path):
    patch = (
        "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-old\n+new\n*** End Patch"
    )
    rollout = Rollout().call("shell", json.dumps({"command": ["apply_patch", patch]}), "")
    rollout.call("shell", '{"command": ["git", "commit", "-m", "a b"]}', "").call(
        "exec_command", "{not json", ""
    )
    rollout.call("spawn_agent", "{}", "", namespace="collaboration").call(
        "find", "{}", "", namespace="mcp__docs"
    )
    rollout.item(
        type="McpToolCall", id="exec-1", server="docs", tool="find", arguments={}, status="failed"
    )
    calls = read(rollout.save(tmp_path), ToolCall)
    assert [call.tool for call in calls] == [
        "edit",
        "shell",
        "shell",
        "task",
        "mcp__docs__find",
        "mcp__docs__find",
    ]
    assert (calls[0].paths, calls[0].content, calls[1].command) == (
        ["a.py", "b.py"],
        "new",
        "git commit -m 'a b'",
    )


def test_a_command_that_a_hook_rewrote_is_still_one_call(tmp_path):
    path = Rollout().prompt("go").script(run("git status"), "rtk git status").save(tmp_path)
    call, result = read(path, ToolCall | ToolResult)
    assert (call.command, call.id, result.output) == ("git status", result.id, "rtk git status")


def test_a_compaction_is_no_turn_of_the_models(tmp_path):
    rollout = Rollout().prompt("go").item(type="AgentMessage", content=[{"text": "ok"}])
    rollout.add("event_msg", type="task_complete").message("assistant", "A summary.").add(
        "compacted"
    )
    assert len(read(rollout.add("event_msg", type="task_complete").save(tmp_path), TurnEnd)) == 1


def test_the_cursor_holds_no_secret(tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    cursor = {}
    rollout = (
        Rollout(history_mode=None).script(run(f"serve {secret}")).message("user", f"use {secret}")
    )
    assert read(rollout.save(tmp_path), ToolCall, cursor)
    assert secret not in json.dumps(cursor)


@pytest.mark.parametrize(
    ("script", "commands", "whole"),
    [
        (
            """tools.exec_command({workdir: "/a, cmd: 'b'", tty: true, 'cmd': """
            """'echo \\'\\x41\\''})""",
            ["echo 'A'"],
            True,
        ),
        (
            "tools.exec_command({\n  cmd: `a \\${b}\nc`,\n}); tools.shell_command({command: 'd'})",
            ["a ${b}\nc", "d"],
            True,
        ),
        ("""// tools.exec_command({cmd: "a"})\ntext('tools.exec_command({cmd: "b"})')""", [], True),
        ('tools.exec_command({cmd: `rm ${x}`}); tools.exec_command({cmd: "rm " + x})', [], False),
        ('tools.exec_command({cmd}); tools.exec_command({cmd: "ls"})', ["ls"], False),
    ],
)
def test_only_commands_that_a_script_spells_out_are_read_from_it(script, commands, whole):
    calls, complete = literal_calls(script)
    assert ([call.command for call in calls], complete) == (commands, whole)


@given(st.lists(st.text(), max_size=4))
def test_any_literal_command_is_read_back(commands):
    assert [call.command for call in literal_calls("\n".join(map(run, commands)))[0]] == commands


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from("ab"), st.sampled_from(["literal", "computed", "denied", "slow"]))
    )
)
def test_however_commands_are_issued_and_end_each_is_one_call(tmp_path_factory, steps):
    rollout = Rollout().prompt("go")
    for number, (command, how) in enumerate(steps):
        code = (
            "tools.exec_command(x)"
            if how == "computed"
            else run(f"slow {number}" if how == "slow" else command)
        )
        output = (
            "Script failed\nOutput:\nblocked" if how == "denied" else "Script completed\nOutput:\n"
        )
        rollout.script(code, *[command] * (how in ("literal", "computed")), output=output)
    rollout.script(
        "", *(f"slow {number}" for number, (_, how) in enumerate(steps) if how == "slow")
    )
    path = rollout.save(Path(tmp_path_factory.mktemp("rollout")))
    failed = {result.id: result.error for result in read(path, ToolResult)}
    assert [failed.pop(call.id) for call in read(path, ToolCall)] == [
        how == "denied" for _, how in steps
    ]
    assert not failed
