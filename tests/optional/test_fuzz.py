"""Mutated input for the history readers, the entry loader and the child's protocol:
`nox -s fuzz`.
"""

import json
import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rematch_claude_code.live import CHILD_EVENTS
from rematch_core.api import (
    Entry,
    Harness,
    LintContext,
    RematchError,
    Tombstones,
    run_lint,
    summarise,
)
from rematch_plugins.history.read import Job, Setting, read_file
from support.claude_files import Child
from support.places import SHARED, needs_shared
from support.records import NO_NPM, PNPM

fuzzing = settings(
    max_examples=int(os.environ.get("REMATCH_TEST_EXAMPLES", 1000)), derandomize=False
)
ODD = st.sampled_from(
    ["", "\ud83d", "\0", "../..", "a" * 5000, "0001-01-01T00:00:00Z", "(", 2**70, -1, 1e308]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | ODD,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner)
    ),
    max_leaves=3,
)


def mutated(data, value):
    """`value` with one part of it replaced or removed."""
    if not (isinstance(value, dict | list) and value and data.draw(st.integers(0, 5))):
        return data.draw(VALUES)
    copy = value.copy()
    key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    if data.draw(st.integers(0, 9)):
        copy[key] = mutated(data, copy[key])
    else:
        del copy[key]
    return copy


def spliced(data, text):
    start = data.draw(st.integers(0, len(text)))
    return (
        text[:start]
        + data.draw(st.binary(max_size=4))
        + text[start + data.draw(st.integers(0, 20)) :]
    )


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "histories/claude-code/2.1.38-queue-and-commands.jsonl",
        "histories/claude-code/2.1.96-denial-and-esc.jsonl",
        "hosts/samples/codex/exec-resumed.jsonl",
        "histories/codex/0.130.0-compaction.jsonl",
        "histories/omp/v3-title-slot-abort.jsonl",
        "histories/pi/v3-rewind-branch.jsonl",
        "histories/opencode/1.3.7-child-session.json",
    ],
)
def test_a_damaged_history_is_read_or_refused_and_what_is_stored_can_be_used(sandbox, name):
    source = (SHARED / name).read_bytes()
    path = sandbox.folder / f"history.{name.rpartition('.')[2]}"
    rows = [json.loads(line) for line in (source.splitlines() if name.endswith("l") else [source])]

    @fuzzing
    @given(st.data())
    def read(data):
        number = data.draw(st.integers(0, len(rows) - 1))
        changed = [*rows[:number], mutated(data, rows[number]), *rows[number + 1 :]]
        text = "".join(json.dumps(row) + "\n" for row in changed).encode()
        path.write_bytes(text if data.draw(st.integers(0, 4)) else spliced(data, text))
        outcome = read_file(setting, Job(path, len(text)))
        assert "its reader failed" not in outcome.problem, outcome.problem
        for key, summary in outcome.sessions.items():
            app.sessions.save(summary)
            app.sessions.save(summarise(app.traces, key))
        shutil.rmtree(sandbox.root.traces, ignore_errors=True)

    with sandbox.app() as app:
        histories = {harness.name: harness.history for harness in app.plugins.all(Harness)}
        setting = Setting(sandbox.root.path, histories, [], Tombstones(frozenset(), {}))
        read()


def test_a_damaged_entry_gets_findings_and_crashes_no_rule(sandbox):
    spec = {
        "kind": "hook",
        "hook": NO_NPM,
        "ext": {"a": 1},
        **PNPM,
        "when": {"repo_has": ["a"], "input": {"a": "b"}},
    }
    skill = (
        b"---\nname: a\ndescription: When b, do c.\n---\n## Facts\n- d (as_of 2027-01-02)\n```sh\n"
        b"git push\n```\n"
    )

    @fuzzing
    @given(st.data())
    def lint(data):
        files = {
            "entry.json": json.dumps(mutated(data, spec)).encode(),
            "SKILL.md": spliced(data, skill),
        }
        try:
            state = app.gate.stage(Entry("a", files), "branch", "fuzz", [evidence], hold=True)
        except RematchError:
            findings = run_lint(app.plugins, Entry("a", files), LintContext())
        else:
            findings = app.library.report(state).findings
            app.gate.erase(state.id)
        assert not [finding for finding in findings if "crashed" in finding.message]

    with sandbox.app() as app:
        evidence = app.sessions.record_request("fuzz")
        lint()


def test_the_child_answers_whatever_it_is_sent_and_still_denies(sandbox, shop):
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)

    @fuzzing
    @given(st.data(), st.sampled_from(list(CHILD_EVENTS)))
    def send(data, event):
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": "ls"},
            "tool_calls": [{"tool_use_id": "1"}],
        }
        arguments = (
            dict.fromkeys(CHILD_EVENTS[event], "a")
            | call
            | child.common
            | {"hook_event_name": event}
        )
        child.process.send(
            {"id": 7, "method": "tools/call", "params": {"arguments": mutated(data, arguments)}}
        )
        assert child.process.until(lambda reply: True)["id"] == 7
        assert "Use pnpm." in child.shell("npm i")

    with Child(sandbox, shop) as child:
        send()
    sandbox.settle()
    assert sandbox.run("learn", "--no-model").stderr == ""
