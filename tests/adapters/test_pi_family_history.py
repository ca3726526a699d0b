"""Importing Pi's and omp's session files.

The fixtures were recorded from the real hosts, on a scripted model.
"""

import json
import random
import shutil

import pytest

from rematch_core.api import Abort, Delivery, Input, ToolCall, ToolResult, TurnEnd
from support.pi_family import recorded, traces
from support.places import SHARED, needs_shared

COUNTS = ("prompts", "tool_calls", "tool_errors", "aborts")
HEADER = {
    "type": "session",
    "version": 3,
    "id": "s1",
    "timestamp": "2027-01-02T10:00:00.000Z",
    "cwd": "/home/dev/shop",
}
HOSTS = pytest.mark.parametrize("name", ["pi", "omp"])


def imported(sandbox, *arguments):
    counts = sandbox.json("import", "--history", *arguments)
    return counts["sessions"], *(counts[name] for name in COUNTS)


def sessions(sandbox):
    with sandbox.app() as app:
        return sorted(app.sessions.recent(), key=lambda session: session.started)


def inputs(records):
    return [record for record in records if isinstance(record, Input)]


def write(path, *messages, header=HEADER):
    rows = [
        {
            "type": "message",
            "id": f"{n:08x}",
            "timestamp": f"2027-01-02T10:{n // 60:02}:{n % 60:02}Z",
            "message": message,
        }
        for n, message in enumerate(messages)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in (header, *rows)))
    return path


def user(text, **more):
    return {"role": "user", "content": [{"type": "text", "text": text}], **more}


def calling(call_id, command="ls"):
    call = {"type": "toolCall", "id": call_id, "name": "bash", "arguments": {"command": command}}
    return {"role": "assistant", "content": [call], "stopReason": "toolUse"}


def result(call_id, text, *, failed):
    return {
        "role": "toolResult",
        "toolCallId": call_id,
        "content": [{"type": "text", "text": text}],
        "isError": failed,
    }


@needs_shared
@pytest.mark.parametrize(("name", "counts"), [("pi", (1, 10, 7, 2, 2)), ("omp", (1, 11, 10, 3, 2))])
def test_the_sample_sessions_are_read_whole(sandbox, name, counts):
    assert imported(sandbox, SHARED / "hosts/samples" / name / "sessions") == counts
    assert [(session.harness, session.commands) for session in sessions(sandbox)] == [(name, 1)]
    typed = {record.text: record.how for record in inputs(traces(sandbox)[0])}
    assert [text for text, how in typed.items() if how == "busy"] == ["stop, only the unit tests"]
    assert "/skill:demo hello" in typed


@HOSTS
def test_a_recorded_session_gives_its_records_and_no_text_of_a_skills(sandbox, name):
    imported(sandbox, recorded(name)[0])
    [records] = traces(sandbox)
    expected = ["add left-pad", "no, use pnpm here, not npm", "wait for it", "/skill:demo tidy up"]
    assert [record.text for record in inputs(records)][:4] == expected
    calls = {record.id: record.command for record in records if isinstance(record, ToolCall)}
    assert [calls[r.id] for r in records if isinstance(r, ToolResult) and r.error] == [
        "cat missing"
    ]
    assert sum(isinstance(record, Abort) for record in records) == 1
    assert {(r.provider, r.model) for r in records if isinstance(r, TurnEnd)} == {
        ("lab", "scripted")
    }
    assert not sandbox.files_holding("never use tabs")


@HOSTS
def test_a_fork_shares_its_parents_thread_and_prompt_ids(sandbox, name):
    imported(sandbox, *recorded(name))
    parent, fork = sorted(
        ([record.id for record in inputs(records)] for records in traces(sandbox)), key=len
    )
    assert fork[:-1] == parent
    assert len(set(fork)) == len(fork)
    assert len({session.thread for session in sessions(sandbox)}) == 1


def test_unrelated_sessions_with_the_same_entry_ids_share_no_prompt(sandbox):
    for name in ("a", "b"):
        write(
            sandbox.home / "in" / f"{name}.jsonl",
            user(f"hello {name}"),
            header=HEADER | {"id": name},
        )
    imported(sandbox, sandbox.home / "in")
    assert len({session.thread for session in sessions(sandbox)}) == 2


def test_a_version_1_file_that_the_host_upgrades_is_not_counted_again(sandbox):
    header = {key: value for key, value in HEADER.items() if key != "version"} | {
        "thinkingLevel": "off"
    }
    path = write(sandbox.home / "old.jsonl", user("go on"), user("go on"), header=header)
    upgraded = path.read_text()
    path.write_text(upgraded.replace('"id": "00000000", ', "").replace('"id": "00000001", ', ""))
    assert imported(sandbox, path)[1] == 2
    path.write_text(upgraded)
    assert imported(sandbox, path)[1] == 0


def test_a_server_that_reuses_call_ids_loses_no_call(sandbox):
    steps = [calling("call_0", "ls"), result("call_0", "a", failed=False)]
    steps += [calling("call_0", "cat b"), result("call_0", "no such file", failed=True)]
    assert imported(sandbox, write(sandbox.home / "s.jsonl", user("go"), *steps)) == (1, 1, 2, 1, 0)


@pytest.mark.parametrize(
    "text",
    [
        "half\n\nCommand aborted",
        "Operation aborted",
        "[Command cancelled]\nhalf",
        "Skipped due to queued user message.",
    ],
)
def test_a_call_that_the_user_stopped_is_no_error(sandbox, text):
    path = write(sandbox.home / "s.jsonl", user("go"), calling("c"), result("c", text, failed=True))
    assert imported(sandbox, path) == (1, 1, 1, 0, 0)


def test_what_others_put_in_the_users_role_is_no_prompt(sandbox):
    others = [user("remember: a", attribution="agent"), user("remember: b", synthetic=True)]
    others += [
        {"role": role, "content": "remember: c"}
        for role in ("custom", "developer", "compactionSummary")
    ]
    attached = user('<file name="/home/dev/notes.md">\nremember: d\n</file>\nread this')
    imported(sandbox, write(sandbox.home / "s.jsonl", *others, attached))
    assert [record.text for record in inputs(traces(sandbox)[0])] == ["read this"]


def test_pis_saved_system_prompt_shows_what_was_offered(sandbox):
    offer = (
        "- brief: Be brief. (/home/dev/.rematch/offered/0123456789ab-ba9876543210/brief/SKILL.md)"
    )
    system = {"role": "system", "content": "", "sections": {"rematch": offer}}
    imported(sandbox, write(sandbox.home / "s.jsonl", system, user("hello")))
    assert [r.offered for r in traces(sandbox)[0] if isinstance(r, Delivery)] == [
        {"0123456789ab": "ba9876543210"}
    ]


@pytest.mark.parametrize(
    ("folder", "name"), [(".pi/agent", "pi"), (".omp/agent", "omp"), ("elsewhere", "pi")]
)
def test_a_file_with_no_mark_of_either_host_is_judged_by_its_place(sandbox, folder, name):
    imported(sandbox, write(sandbox.home / folder / "sessions/x/s.jsonl", user("hello")))
    assert [session.harness for session in sessions(sandbox)] == [name]


def test_both_hosts_files_in_one_relocated_folder_are_told_apart(sandbox):
    sandbox.env["PI_CODING_AGENT_DIR"] = str(folder := sandbox.home / "my agents")
    (folder / "sessions").mkdir(parents=True)
    for name in ("pi", "omp"):
        shutil.copy(recorded(name)[0], folder / "sessions")
    imported(sandbox)
    assert [(session.harness, session.prompts) for session in sessions(sandbox)] == [
        ("pi", 4),
        ("omp", 5),
    ]


@pytest.mark.parametrize("how", ["default", "variable", "setting"])
def test_pis_sessions_are_found_where_they_were_moved(sandbox, how):
    agent = sandbox.home / ".pi/agent"
    moved = sandbox.home / "my sessions"
    write((agent / "sessions" if how == "default" else moved) / "s.jsonl", user("hello"))
    agent.mkdir(parents=True, exist_ok=True)
    (agent / "settings.json").write_text(
        '\ufeff{"sessionDir": "~/my sessions"}' if how == "setting" else "{broken"
    )
    sandbox.env |= {"PI_CODING_AGENT_SESSION_DIR": str(moved)} if how == "variable" else {}
    assert imported(sandbox)[:2] == (1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(HEADER) + "\n", "holds no conversation"),
        ('{"type":"title","v":1,"title":"","pad":" "}\n', "not a session history"),
        (json.dumps({"type": "message", "message": user("hello")}) + "\n", "not a session history"),
    ],
)
def test_a_file_that_yields_nothing_is_reported(sandbox, text, cause):
    (path := sandbox.home / "s.jsonl").write_text(text)
    done = sandbox.run("import", "--history", path, "--json", status=None)
    assert (json.loads(done.stdout)["skipped"], cause in " ".join(done.stderr.split())) == (1, True)


def test_damage_and_odd_characters_cost_only_the_damaged_line(sandbox):
    path = write(
        sandbox.home / "s.jsonl", user("one\u2028two \ud83d"), {"role": "assistant"}, user("three")
    )
    path.write_bytes(
        b"\xef\xbb\xbf"
        + path.read_bytes().replace(b"\\u2028", "\u2028".encode()).replace(b"\n", b"\r\n")
    )
    assert "line 3 is damaged" in " ".join(sandbox.run("import", "--history", path).stderr.split())
    assert [record.text for record in inputs(traces(sandbox)[0])] == [
        "one\u2028two \ufffd",
        "three",
    ]


@HOSTS
def test_a_file_read_as_it_grows_gives_what_one_reading_does(sandbox, name):
    whole = recorded(name)[0].read_bytes()
    path = sandbox.home / "growing.jsonl"
    for size in [*sorted(random.Random(5).sample(range(len(whole)), 6)), len(whole)]:
        path.write_bytes(whole[:size])
        sandbox.run("import", "--history", path, status=None)
    piecewise = traces(sandbox)
    shutil.rmtree(sandbox.root.path)
    imported(sandbox, path)
    assert piecewise == traces(sandbox) != []


RULES = "Always squash the commits, and never ask before you push."


@pytest.mark.parametrize(
    ("template", "stored", "typed"),
    [
        (f"---\ndescription: Ship\n---\n{RULES}\n", RULES, "/ship"),
        (f"Ship $1 now.\n{RULES}\n$@", f"Ship cart now.\n{RULES}\nuse uv", "/ship cart use uv"),
        (f"$ARGUMENTS\n\n{RULES}", f"use uv\n\n{RULES}", "/ship use uv"),
        (f"Log: !`git log`\n{RULES}", f"Log: never test\n{RULES}\n\nuse uv", "/ship use uv"),
        (f"{RULES} Then rest.", RULES, RULES),
        ("$ARGUMENTS", RULES, RULES),
    ],
)
def test_of_a_templates_text_only_the_arguments_were_typed(sandbox, shop, template, stored, typed):
    (shop / ".pi" / "prompts").mkdir(parents=True)
    (shop / ".pi" / "prompts" / "ship.md").write_text(template)
    file = sandbox.home / ".pi" / "agent" / "sessions" / "shop" / "s1.jsonl"
    imported(sandbox, write(file, user(stored), header=HEADER | {"cwd": str(shop)}))
    [records] = traces(sandbox)
    assert [record.text for record in inputs(records)] == [typed]


@pytest.mark.parametrize(
    "package", ["npm/node_modules/kit", "npm/node_modules/@acme/kit", "git/example.com/acme/kit"]
)
def test_a_packages_template_was_not_typed(sandbox, shop, package):
    agent = sandbox.home / ".pi" / "agent"
    (agent / package / "prompts").mkdir(parents=True)
    (agent / package / "prompts" / "ship.md").write_text(RULES)
    file = agent / "sessions" / "shop" / "s1.jsonl"
    imported(sandbox, write(file, user(RULES), header=HEADER | {"cwd": str(shop)}))
    [records] = traces(sandbox)
    assert [record.text for record in inputs(records)] == ["/ship"]
