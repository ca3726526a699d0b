import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import (
    Abort,
    End,
    Input,
    NewerFormat,
    Root,
    Start,
    ToolCall,
    ToolResult,
    Traces,
    TurnEnd,
    append,
    session_key,
)
from rematch_core.traces.files import reconcile
from rematch_core.traces.scrub import redact_and_clip

STEPS = st.lists(st.sampled_from(["yes", "go on", "call", "abort"]), max_size=12)


def recorded(steps, *, live, lag=0.0):
    records = []
    for number, step in enumerate(steps):
        at = 10.0 * (number + 1) + lag
        if step == "call":
            records += [
                ToolCall(id=f"c{number}", at=at, tool="shell"),
                ToolResult(id=f"c{number}", at=at + 1),
            ]
        elif step == "abort":
            records.append(Abort(id="" if live else f"a{number}", at=at))
        else:
            records.append(
                Input(
                    id="" if live else f"i{number}", at=at, text=step, human=None if live else True
                )
            )
    return records


@given(STEPS, st.integers(0, 12), st.integers(0, 12), st.sampled_from([-0.2, 0.0, 0.2]))
def test_tracing_and_importing_give_one_set_of_records(steps, written, missed, lag):
    """The transcript may lag behind, and the live trace may have begun late, as in a fork."""
    missed = min(missed, written)
    skipped = len(recorded(steps[:missed], live=True))
    live = [Start(at=1), *recorded(steps, live=True, lag=lag)[skipped:], End(at=999)]
    transcript = recorded(steps[:written], live=False)
    merged = list(reconcile(live, [iter(transcript), iter(transcript)]))
    assert [record.kind for record in merged[1:-1]] == [
        record.kind for record in recorded(steps, live=False)
    ]
    assert [r for r in merged if isinstance(r, Input) and r.human] == [
        r for r in transcript if isinstance(r, Input)
    ]


def test_a_live_event_can_say_that_a_transcripts_input_was_not_human():
    transcript = [Input(id="1", at=1, text="from an extension")]
    assert [
        r.human
        for r in reconcile([Input(at=1, text="from an extension", human=False)], [iter(transcript)])
    ] == [False]


def test_half_a_line_from_a_killed_writer_is_a_gap_and_costs_no_other_record(tmp_path):
    traces = Traces(Root(tmp_path))
    append(traces.part("a/b"), [Input(text="one")])
    with traces.part("a/b").open("ab") as part:
        part.write(b'{"text":"tw')
    append(traces.part("a/b"), [Input(text="three")])
    assert [record.kind for record in traces.read("a/b")] == ["input", "gap", "input"]


def test_a_trace_in_a_newer_format_is_refused(tmp_path):
    traces = Traces(Root(tmp_path))
    traces.part("a/b").parent.mkdir(parents=True)
    traces.part("a/b").write_text('{"format":2}\n')
    with pytest.raises(NewerFormat):
        traces.read("a/b")


@given(st.text())
def test_no_session_id_can_leave_the_traces_folder(session_id):
    assert (
        session_key("host", session_id)
        .removeprefix("host/")
        .replace("-", "")
        .replace("_", "")
        .isalnum()
    )


@given(st.integers(0, 60_000), st.sampled_from([0, 300, 20_000, 60_000]))
def test_cutting_never_exposes_part_of_a_secret(before, after):
    before = before if before % 2 else 480 + before % 40
    secret = "ghp_" + "Zq7" * 12
    assert "Zq7" not in redact_and_clip(f"{'a' * before} {secret} {'b' * after}", 1000)


def test_half_an_emoji_or_a_huge_number_costs_no_record(tmp_path):
    traces = Traces(Root(tmp_path))
    append(
        traces.part("a/b"),
        [ToolCall(id="\ud83d", tool="x"), ToolCall(id="2", tool="x", input={"n": 2**70})],
    )
    assert [(call.id, call.input) for call in traces.read("a/b")] == [
        ("?", {}),
        ("2", {"n": 2**70}),
    ]


def test_fields_of_the_wrong_type_leave_a_session_readable(sandbox, shop):
    key = sandbox.store_session(
        shop, [ToolCall(id=["a"], tool={}, agent=1), TurnEnd(provider=None, model=["m"])]
    )
    with sandbox.app() as app:
        assert (app.sessions.get(key).tool_calls, app.sessions.get(key).model) == (1, "['m']")
