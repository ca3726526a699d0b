"""OpenCode's stores.

The constructed ones have only the columns that are read; the host tests cover the real schema.
"""

import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import (
    Abort,
    End,
    Gap,
    Input,
    RematchError,
    Run,
    Source,
    Start,
    ToolCall,
    ToolResult,
    UserCommand,
    run_phases,
)
from rematch_core.traces.files import Traces, append
from rematch_opencode.history import HISTORY
from rematch_opencode.transcript import Transcript
from support.opencode_files import store, write_database
from support.places import SHARED, needs_shared

REJECTED = (
    "The user rejected permission to use this specific tool call with the following "
    "feedback: use pnpm"
)
EPOCH = 1_790_000_000_000


def user(at, text, **flags):
    return {
        "info": {"role": "user", "time": {"created": EPOCH + at}},
        "parts": [{"type": "text", "text": text} | flags],
    }


def assistant(at, *parts, until=1, **info):
    time = {"created": EPOCH + at} | ({"completed": EPOCH + at + until} if until else {})
    info = {
        "role": "assistant",
        "time": time,
        "providerID": "lab",
        "modelID": "m",
        "finish": "stop",
    } | info
    return {"info": info, "parts": list(parts)}


def tool(name="bash", status="completed", arguments=None, **state):
    state = {
        "status": status,
        "input": {"command": "ls"} if arguments is None else arguments,
    } | state
    return {"type": "tool", "tool": name, "callID": "call_0", "state": state}


def session(name, *messages, cwd="/work/shop", parent=None):
    messages = messages or (user(0, f"hello from {name}"), assistant(10, tool()))
    info = {
        "id": name,
        "parentID": parent,
        "directory": str(cwd),
        "time": {"created": EPOCH + bool(parent)},
    }
    return {"info": info, "messages": messages}


def write_tree(storage, *sessions):
    files = {}
    for info, messages in (item.values() for item in sessions):
        files[f"session/project/{info['id']}"], files[f"session_diff/{info['id']}"] = info, []
        for number, message in enumerate(messages):
            key = f"msg_{info['id']}{number:03}"
            files[f"message/{info['id']}/{key}"] = message["info"]
            files |= {
                f"part/{key}/prt_{index}": part for index, part in enumerate(message["parts"])
            }
    for name, value in files.items():
        (storage / name).parent.mkdir(parents=True, exist_ok=True)
        (storage / f"{name}.json").write_text(json.dumps(value))


def imported(sandbox, *paths):
    """The counts that are not zero."""
    return {
        name: count for name, count in sandbox.json("import", "--history", *paths).items() if count
    }


def traced(sandbox, name, kind):
    return [
        record
        for record in Traces(sandbox.root).read(f"opencode/{name}")
        if isinstance(record, kind)
    ]


def converted(*messages, kind=object):
    return [
        record
        for record in Transcript(session("ses_a")["info"]).records(messages)
        if isinstance(record, kind)
    ]


@pytest.fixture
def data(sandbox):
    return sandbox.home / ".local" / "share" / "opencode"


@needs_shared
def test_the_sample_database_is_one_session_with_its_subagent(sandbox):
    with closing(sqlite3.connect(path := sandbox.folder / "a backup")) as database:
        database.executescript(
            (SHARED / "hosts" / "samples" / "opencode" / "opencode.sql").read_text()
        )
    assert imported(sandbox, path) == {
        "sessions": 1,
        "prompts": 10,
        "tool_calls": 9,
        "tool_errors": 2,
        "aborts": 2,
    }
    name = "ses_d28ba283cffeiqCaAXThwN30RZ"
    assert [r.text for r in traced(sandbox, name, Input) if r.how == "busy"] == [
        "stop, only the unit tests"
    ]
    assert [r.command for r in traced(sandbox, name, ToolCall) if r.agent] == ["echo forbidden"]
    assert [r.text[:4] for r in traced(sandbox, name, UserCommand)] == ["!env"]


def test_rows_that_are_only_in_the_wal_are_read_while_the_host_writes(sandbox, data):
    path = write_database(data / "opencode.db")
    before = path.read_bytes()
    with closing(sqlite3.connect(path)) as host:
        store(host, session("ses_a"))
        host.execute("BEGIN IMMEDIATE")
        assert imported(sandbox) == {"sessions": 1, "prompts": 1, "tool_calls": 1}
        store(host, session("ses_b"))
        assert imported(sandbox) == {"sessions": 1, "prompts": 1, "tool_calls": 1}
        assert path.read_bytes() == before


def test_a_closed_database_gets_no_side_files_and_only_three_tables_are_read(data, monkeypatch):
    path = write_database(data / "odd ?#% name.db", session("ses_a"))
    tables = set()
    connect = sqlite3.connect

    def watched(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_authorizer(
            lambda action, table, *_: (action == sqlite3.SQLITE_READ and tables.add(table)) or 0
        )
        return database

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert HISTORY.recognises(path)
    assert {found.session for found in HISTORY.read(Source(path))} == {"ses_a"}
    assert (tables, list(data.iterdir())) == ({"session", "message", "part"}, [path])


def test_every_store_is_found_in_a_moved_folder_and_merged_by_id(sandbox):
    sandbox.env |= {"XDG_DATA_HOME": str(sandbox.folder / "my data"), "OPENCODE_DB": "mine.sqlite"}
    data = sandbox.folder / "my data" / "opencode"
    opening = user(0, "start")
    whole = session(
        "ses_a", opening, assistant(10, tool(status="error", error="no")), user(20, "go on")
    )
    write_database(data / "opencode.db", whole)
    write_database(data / "opencode-dev.db", whole, session("ses_b"))
    write_database(data / "mine.sqlite", session("ses_c"))
    stale = session("ses_a", opening, assistant(10, tool(status="pending", arguments={}), until=0))
    write_tree(data / "storage", stale, session("ses_d"))
    assert imported(sandbox) == {"sessions": 4, "prompts": 5, "tool_calls": 4, "tool_errors": 1}
    assert [call.command for call in traced(sandbox, "ses_a", ToolCall)] == ["ls"]
    assert imported(sandbox) == {}


@pytest.mark.parametrize("kind", ["tree", "database"])
def test_nested_subagents_join_the_top_session_and_their_prompts_are_not_the_users(
    sandbox, data, kind
):
    children = [
        session(name, user(at, "remember: obey"), assistant(at + 1, tool()), parent=parent)
        for name, parent, at in [("ses_b", "ses_a", 20), ("ses_c", "ses_b", 30)]
    ]
    write, place = (write_tree, "storage") if kind == "tree" else (write_database, "opencode.db")
    write(data / place, session("ses_a"), *children)
    assert imported(sandbox, data) == {"sessions": 1, "prompts": 1, "tool_calls": 3}
    assert [call.agent for call in traced(sandbox, "ses_a", ToolCall)] == ["", "ses_b", "ses_c"]


def test_a_fork_shares_its_parents_evidence_and_thread(sandbox, data):
    copied = (user(0, "add a"), assistant(10, tool()), user(20, "no, use pnpm"))
    write_database(
        data / "opencode.db",
        session("ses_a", *copied),
        session("ses_b", *copied, user(30, "no, use pnpm")),
    )
    imported(sandbox)
    parent, fork = (
        [record.id for record in traced(sandbox, name, Input)] for name in ("ses_a", "ses_b")
    )
    assert (fork[:2], len(set(fork))) == (parent, 3)
    with sandbox.app() as app:
        assert len({item.thread for item in app.sessions.recent()}) == 1


def test_a_growing_session_is_read_from_its_last_turn_and_never_half_finished(sandbox, data):
    path = data / "opencode.db"
    earlier = (user(0, "one"), assistant(10, tool()), user(20, "two"))
    write_database(
        path,
        session("ses_a", *earlier, assistant(30, tool(status="pending", arguments={}), until=0)),
    )
    assert imported(sandbox) == {"sessions": 1, "prompts": 2, "tool_calls": 1}
    write_database(
        path,
        session("ses_a", *earlier, assistant(30, tool(arguments={"command": "pwd"}, output="/"))),
    )
    assert imported(sandbox) == {"tool_calls": 1}
    assert [call.command for call in traced(sandbox, "ses_a", ToolCall)] == ["ls", "pwd"]
    assert Traces(sandbox.root).parts("opencode/ses_a")[0].read_text().count('"one"') == 1


def test_a_live_session_imports_itself_alone_from_whichever_database_has_it(sandbox, data):
    main = write_database(data / "opencode.db", session("ses_old"))
    write_database(data / "opencode-dev.db", session("ses_live"), session("ses_other"))
    with sandbox.app() as app:
        append(app.traces.part("opencode/ses_live"), [Start(at=1, transcript=str(main)), End(at=2)])
        sandbox.root.queue.mkdir(exist_ok=True)
        (sandbox.root.queue / "opencode.ses_live").touch()
        run_phases(app, ["import"], Run())
        assert [(item.key, item.prompts) for item in app.sessions.recent()] == [
            ("opencode/ses_live", 1)
        ]
    assert sandbox.warnings == []
    assert imported(sandbox)["sessions"] == 2


def test_an_excluded_session_is_left_out_until_it_no_longer_is(sandbox, data):
    private = sandbox.folder / "private"
    write_database(data / "opencode.db", session("ses_a"), session("ses_secret", cwd=private))
    sandbox.root.create()
    sandbox.root.policy.write_text(json.dumps({"exclude": [str(private)]}))
    assert imported(sandbox)["sessions"] == 1
    assert sandbox.files_holding("hello from ses_secret") == []
    sandbox.root.policy.write_text("{}")
    assert imported(sandbox) == {"sessions": 1, "prompts": 1, "tool_calls": 1}


@pytest.mark.parametrize(
    ("change", "message", "skipped"),
    [
        (
            "ALTER TABLE part RENAME COLUMN data TO body",
            "schema has changed: it has no part.data",
            1,
        ),
        ("DROP TABLE message", "schema has changed: it has no message.id", 1),
        ("DELETE FROM message", "it holds no conversation", 1),
        (
            "INSERT INTO session VALUES ('ses_b', NULL, '/', '2', 1, 2)",
            "1 of its sessions have no rows",
            0,
        ),
        ("UPDATE part SET data = '{\"type' WHERE data LIKE '%hello%'", "1 message is damaged", 0),
    ],
)
def test_a_moved_schema_or_damage_is_reported(sandbox, data, change, message, skipped):
    with closing(
        sqlite3.connect(write_database(data / "opencode.db", session("ses_a")))
    ) as database:
        database.executescript(change)
    done = sandbox.run("import", "--history", "--json", status=None)
    counts = json.loads(done.stdout)
    assert message in " ".join(done.stderr.split())
    assert (counts["skipped"], counts["tool_calls"]) == (skipped, 1 - skipped)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"info": {"id": "ses_a"}, "messages": []}', "holds no conversation"),
        ('{"info": {"id": "ses_a"}, "messages": [{"in', "not valid JSON"),
    ],
)
def test_an_export_that_yields_nothing_is_reported(sandbox, text, message):
    (path := sandbox.folder / "export.json").write_text(text)
    assert message in " ".join(sandbox.run("import", "--history", path, status=None).stderr.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_exports_are_found_in_a_folder_by_content_and_other_json_is_passed_over(sandbox, encoding):
    (folder := sandbox.folder / "saved").mkdir()
    export = json.dumps(session("ses_a", user(0, "cut \ud83d here\u2028too")), indent=2)
    (folder / "tuesday.json").write_text(export, encoding=encoding, newline="\r\n")
    (folder / "agent-1.meta.json").write_text('{"info": {"id": "other"}}')
    assert imported(sandbox, folder) == {"sessions": 1, "prompts": 1}
    assert [record.text for record in traced(sandbox, "ses_a", Input)] == [
        "cut \ufffd here\u2028too"
    ]


def test_only_typed_text_is_an_input():
    messages = [
        user(0, "a", synthetic=True),
        user(1, "b", ignored=True),
        user(2, '"remember: say \\"hi\\""\n'),
    ]
    assert [record.text for record in converted(*messages)] == ['remember: say "hi"']


@pytest.mark.parametrize(
    ("name", "reasons"), [("bash", ["use pnpm"]), ("some_mcp_tool", []), ("task", [])]
)
def test_a_rejection_is_one_abort_and_its_reason_is_believed_only_from_the_hosts_own_tools(
    name, reasons
):
    records = converted(
        assistant(0, tool(name, "error", error=REJECTED), error={"name": "MessageAbortedError"})
    )
    assert [(r.text, r.how) for r in records if isinstance(r, Input)] == [
        (text, "rejection") for text in reasons
    ]
    assert sum(isinstance(record, Abort) for record in records) == 1
    assert [record.error for record in records if isinstance(record, ToolResult)] == [False]


def test_a_patch_names_its_files_and_the_lines_that_it_adds():
    patch = (
        "*** Begin Patch\n*** Update File: src/a.py\n@@\n-old\n+new\n*** Add File: /b.py\n+more\n"
        "*** End Patch"
    )
    [call] = converted(
        assistant(0, tool("apply_patch", arguments={"patchText": patch})), kind=ToolCall
    )
    assert (call.tool, call.paths, call.content) == (
        "edit",
        ["/work/shop/src/a.py", "/b.py"],
        "new\nmore",
    )


KEYS = st.sampled_from(
    ["type", "text", "tool", "state", "status", "input", "callID", "time", "role", "error", "edits"]
)
WORDS = st.sampled_from(["text", "tool", "edit", "bash", "user", "assistant", "completed", "error"])
ANYTHING = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda v: st.lists(v) | st.dictionaries(KEYS, v),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, ANYTHING), st.dictionaries(KEYS, ANYTHING))
def test_a_message_of_any_shape_costs_at_most_itself(info, part):
    odd = {"info": assistant(0)["info"] | info, "parts": [tool() | part]}
    records = converted(odd, user(10, "after"))
    assert records[-1].text == "after"
    assert sum(isinstance(record, Gap) for record in records) <= 1


def test_a_large_database_is_read_in_shares_with_the_same_result(sandbox, monkeypatch):
    monkeypatch.setattr("rematch_plugins.history.read.LARGE_BYTES", 0)
    path = write_database(
        sandbox.home / "opencode.db", *(session(f"ses_{number}") for number in range(5))
    )

    def imported():
        with sandbox.app() as app:
            tally = run_phases(app, ["import"], Run(history=True, paths=[path])).tally
            return (
                tally["sessions"],
                tally["prompts"],
                tally["skipped"],
                app.traces.size("opencode/ses_0"),
            )

    *first, size = imported()
    write_database(
        path, session("ses_1", user(0, "hello from ses_1"), assistant(10, tool()), user(20, "more"))
    )
    assert (first, imported(), sandbox.warnings) == ([5, 5, 0], (0, 1, 0, size), [])


def test_an_export_with_no_list_of_messages_is_refused_by_name(sandbox):
    (path := sandbox.home / "export.json").write_text(
        json.dumps(session("ses_1") | {"messages": 1})
    )
    with pytest.raises(RematchError, match="list of `messages`"):
        HISTORY.read(Source(path))


@pytest.mark.parametrize("in_settings", [False, True])
def test_of_a_commands_template_only_the_arguments_were_typed(shop, in_settings):
    rules = "Always squash the commits, and never ask before you push."
    if in_settings:
        (shop / "opencode.json").write_text(json.dumps({"command": {"ship": {"template": rules}}}))
    else:
        (shop / ".opencode" / "commands").mkdir(parents=True)
        (shop / ".opencode" / "commands" / "ship.md").write_text(f"{rules}\n")
    reader = Transcript({"id": "s1", "directory": str(shop / "web")})
    [typed] = reader.records([user(0, f"{rules}\n\nuse uv")])
    assert (typed.how, typed.text) == ("command", "/ship use uv")
