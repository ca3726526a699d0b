"""The allow-list of what may leave a machine."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import (
    TRAVELS,
    Ballot,
    Input,
    RematchError,
    Reply,
    ToolResult,
    TurnEnd,
    apply_row,
    find_project,
)
from rematch_plugins.sharing import allow_list
from rematch_plugins.sharing.outbound import Outbound, Withheld, local_branch, pseudonym
from rematch_plugins.sharing.preview import live_candidate
from support.places import PROJECT
from support.records import NO_NPM, PNPM, edit, ran, work
from support.sharing import name_the_user, set_policy, stage


def leaving(app, **options):
    outbound = Outbound(app)
    sessions = app.sessions.recent()
    events = [
        outbound.event(record, **options)
        for session in sessions
        for record in app.traces.read(session.key)
    ]
    rows = [row._asdict() for row in map(outbound.row, app.journal.rows()) if row]
    return rows, list(filter(None, [*map(outbound.session, sessions), *events]))


def test_nothing_private_is_in_rows_sessions_or_events(sandbox):
    name_the_user(sandbox)
    repo = sandbox.repo("zyx-scratch")
    entry = stage(sandbox, repo, "ask-zyx", **PNPM)
    hook = stage(sandbox, repo, "no-npm", "", hook=NO_NPM)
    records = [
        Input(id="record-1", text="PROMPT"),
        *ran("pnpm add COMMAND"),
        edit("PATH.ts", "CONTENT"),
    ]
    records += [
        ToolResult(output="OUTPUT"),
        Reply(text="REPLY"),
        TurnEnd(provider="local", model="/models/MODEL.gguf"),
    ]
    key = sandbox.store_session(repo, records, offered=[entry.id])
    work(sandbox, "count")
    with sandbox.app() as app:
        app.gate.change(entry.id, "keep", "rematch", "CAUSE")
        app.gate.undo(hook.id)
        app.gate.change(hook.id, "retire", "user", "declined")
        app.gate.undo(hook.id)
        app.journal.append(entry.id, "EVENT", "user", "pinned", {})
        app.journal.append(entry.id, "pinned", "user", "pinned", {"pinned": True, "note": "FIELD"})
        rows, sessions = leaving(app)
        text = json.dumps([rows, sessions])
        private = (  # noqa: SIM905
            "PROMPT COMMAND PATH CONTENT OUTPUT REPLY MODEL CAUSE EVENT FIELD zyx record-1 "
            "approv revoked"
        ).split()
        assert [word for word in [*private, key, str(sandbox.folder)] if word in text] == []
        assert [row["data"]["voter"] for row in rows if row["event"] == "vote"] == [pseudonym(key)]
        assert sessions[0]["key"] == pseudonym(key)
        assert local_branch(app, sessions[0]["branch"]) == find_project(str(repo)).branch
        assert "PROMPT" in json.dumps(leaving(app, traces=True))
        state = None
        for row in filter(None, map(Outbound(app).row, app.journal.rows(hook.id))):
            state = apply_row(state, row)
        assert state.pending == ["hook"]


@pytest.mark.parametrize(
    ("name", "body", "files", "rule"),
    [
        ("a", "Ask Zyx first.", {}, "user-name"),
        ("zyx-style", "Be brief.", {}, "user-name"),
        ("a", "Be brief.", {"units/zyx.md": "Text."}, "user-name"),
        ("a", "Be brief.", {"scripts/a.sh": "cd /Users/someone/code\n"}, "task-path"),
        ("a", "Use ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5", {}, "secret"),
        ("a", "See session 0f8fad5b-d9cb-469f-a165-70867728950e.", {}, "session-id"),
    ],
)
def test_a_waiver_lets_nothing_private_leave(sandbox, shop, name, body, files, rule):
    name_the_user(sandbox)
    state = stage(sandbox, shop, name, body=body, files=files)
    assert state.live
    with sandbox.app() as app, pytest.raises(Withheld, match=rule):
        Outbound(app).entry(state)


def test_only_known_files_and_keys_leave(sandbox, shop):
    files = {"notes.txt": "Mine.", "units/café au lait.md": "Text."}
    state = stage(sandbox, shop, files=files, ext={"a": 1}, other=2)
    with sandbox.app() as app:
        entry = Outbound(app).entry(state)
    assert sorted(entry.files) == ["SKILL.md", "entry.json", "units/café au lait.md"]
    assert json.loads(entry.files["entry.json"]) == {"kind": "skill", "when": {"always": True}}


def test_nothing_leaves_with_a_privacy_rule_disabled(sandbox, shop):
    state = stage(sandbox, shop)
    set_policy(sandbox, disabled_plugins=["lint-secret"])
    with sandbox.app() as app, pytest.raises(RematchError, match="lint rule 'secret'"):
        Outbound(app).entry(state)


def test_many_private_labels_are_all_found(sandbox):
    name_the_user(sandbox)
    labels = [f"{'zyx' if number % 2 else 'app'}-{number}" for number in range(240)]
    with sandbox.app() as app:
        for label in labels:
            app.sessions.record_request("a request", label)
        assert list(map(Outbound(app).label, labels)) == [
            "withheld" if "zyx" in label else label for label in labels
        ]


def test_work_sends_only_the_files_that_the_user_let_go(sandbox, shop):
    state = stage(sandbox, shop)
    other = stage(sandbox, shop, "other", files={"scripts/a.sh": "true\n"}, approve=False)
    sandbox.store_session(shop, ran("pnpm i"))
    set_policy(sandbox, context="work")
    with sandbox.app() as app, pytest.raises(RematchError, match="work machine"):
        Outbound(app)
    set_policy(sandbox, allow_export=True)
    with sandbox.app() as app:
        app.votes.cast(state.id, Ballot("test/a", "a", "clean", 1), "counted")
        assert leaving(app) == ([], [])
        outbound = Outbound(app)
        with pytest.raises(Withheld, match="library export"):
            outbound.entry(state)
        outbound.clear(state, state.current.hash, outbound.candidate(state))
        assert outbound.entry(state).files
        [row], sessions = leaving(app)
        assert (row["event"], row["data"]["branch"], row["data"]["evidence"], sessions) == (
            "staged",
            "shared",
            [],
            [],
        )
        outbound.clear(other, other.current.hash, live_candidate(outbound, other)[0])
        with pytest.raises(Withheld):
            outbound.entry(other)  # its script was never shown


@given(st.text(min_size=1))
def test_a_pseudonym_survives_being_passed_on(name):
    assert pseudonym(pseudonym(name)) == pseudonym(name) != name


def test_the_manual_names_every_event_and_key_that_leaves():
    manual = (PROJECT / "docs/reference/sharing.md").read_text()
    assert [
        name
        for name in [*TRAVELS, *allow_list.SPEC_KEYS, *allow_list.SESSION]
        if f"`{name}`" not in manual
    ] == []
