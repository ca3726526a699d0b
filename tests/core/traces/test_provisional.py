"""Live records that share no id, or no wording, with their copies in the transcript."""

from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import PROVISIONAL_ID, Firing, Input, ToolCall, ToolResult
from rematch_core.traces.files import reconcile


def call(name, at, command="npm test"):
    return ToolCall(id=name, at=at, tool="shell", command=command)


def merged(live, transcript):
    return list(reconcile(live, [iter(transcript)]))


def test_a_denial_goes_to_the_copy_from_just_before_the_hook():
    own = f"{PROVISIONAL_ID}1"
    live = [call(own, 20.1), Firing(entry="e", denied=own, at=20.1), ToolResult(id=own, at=20.1)]
    records = merged(live, [call("before rematch", 10), call("this", 20), call("next", 20.15)])
    assert [r.denied for r in records if isinstance(r, Firing)] == ["this"]
    assert [r.id for r in records if isinstance(r, ToolResult)] == ["this"]


def test_a_call_that_the_transcript_lacks_is_kept():
    records = merged([call(f"{PROVISIONAL_ID}1", 2, "ls")], [call("other", 1)])
    assert [record.command for record in records] == ["npm test", "ls"]


@given(st.lists(st.sampled_from("abc"), max_size=12), st.floats(-0.9, 0.9))
def test_each_call_is_there_once_whichever_clock_is_ahead(commands, lead):
    live = [call(f"{PROVISIONAL_ID}{n}", n + lead, text) for n, text in enumerate(commands)]
    transcript = [call(f"host-{n}", n, text) for n, text in enumerate(commands)]
    assert merged(live, transcript) == transcript


def test_an_agents_prompt_is_no_evidence_even_if_the_hook_got_it_expanded():
    live = [Input(text="@src/** remember: use yarn", human=False, at=5)]
    earlier = Input(id="a", text="mine", at=1)
    records = merged(live, [earlier, Input(id="b", text="@src remember: use yarn", at=5.2)])
    assert [(record.id, record.human) for record in records] == [("a", True), ("b", False)]
