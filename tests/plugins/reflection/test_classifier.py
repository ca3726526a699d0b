"""What is done with a classifier's replies. The model is scripted."""

import time

import pytest

from rematch_core.api import End, Input, Reply, ToolCall, append
from support.reflection import (
    BRIEF,
    PNPM,
    QUIET,
    configure,
    dialogue,
    edit,
    model_status,
    on_endpoint,
    reflect,
    skills,
)


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


@pytest.fixture
def brief(sandbox, shop):
    """The id of an entry whose situation no pattern can see."""
    return sandbox.create(shop, BRIEF["name"], BRIEF["description"])["id"]


def redirects(sandbox):
    with sandbox.app() as app:
        return {app.traces.quote(r.session, r.record): r for r in app.redirects.all()}


def grow(sandbox, key, *records):
    for record in records:
        record.at = time.time() + 1
    with sandbox.app() as app:
        append(app.traces.part(key), records)
        app.sessions.index(key)


def votes(sandbox):
    return sandbox.entries()[BRIEF["name"]]["counters"]


def test_it_finds_what_the_flagger_missed_and_removes_what_it_flagged_wrongly(
    sandbox, shop, reflector
):
    reflector.corrections[QUIET] = {"durable": False, "about": "user"}
    key = sandbox.store_session(shop, dialogue(QUIET, "no, use pnpm here, not npm"))
    reflect(sandbox)
    grow(sandbox, key, End())
    reflect(sandbox)
    reflect(sandbox, use_model=False)
    assert {text: (r.kind, r.durable, r.about) for text, r in redirects(sandbox).items()} == {
        QUIET: ("correction", False, "user")
    }
    assert (reflector.edited, skills(sandbox)) == ([], {})


def test_only_new_human_follow_ups_are_read_in_bounded_batches(sandbox, shop, reflector):
    others = [
        Input(text="a scheduled prompt", human=False),
        Input(text="a subagent's prompt", agent="a1"),
    ]
    key = sandbox.store_session(
        shop, dialogue(*(f"step {number}" for number in range(45))) + others
    )
    reflect(sandbox)
    grow(sandbox, key, Input(id="late", text="one more"))
    reflect(sandbox)
    batches = [[item["user"] for item in data["follow_ups"]] for data in reflector.classified]
    assert [len(batch) for batch in batches] == [20, 20, 5, 1]
    assert [text for batch in batches for text in batch] == [
        *(f"step {number}" for number in range(45)),
        "one more",
    ]


def test_batches_shrink_to_fit_the_cap_on_one_call(sandbox, shop, reflector):
    configure(sandbox, call_tokens=6000)
    sandbox.store_session(
        shop, dialogue(*(f"{number} " + "很长的日志" * 1000 for number in range(7)))
    )
    reflect(sandbox)
    assert len(reflector.classified) > 1
    assert sum(len(data["follow_ups"]) for data in reflector.classified) == 7


def test_nothing_is_spent_where_there_is_nothing_to_learn_or_count(sandbox, shop, reflector):
    entry = sandbox.create(
        shop, "pin", "When adding packages, pin them.", when={"command": "^npm "}
    )
    sandbox.store_session(shop, dialogue())
    sandbox.store_session(shop, dialogue(), offered=[entry["id"]])
    reflect(sandbox, "count")
    assert reflector.requests == []
    assert sandbox.entries()["pin"]["counters"]["clean"] == 1


def test_a_fork_does_not_pay_for_its_parents_follow_ups(sandbox, shop, reflector):
    records = dialogue("carry on")
    sandbox.store_session(shop, records)
    sandbox.store_session(shop, records)
    reflect(sandbox)
    assert len(reflector.classified) == 1


def test_a_session_with_no_follow_up_is_read_once_for_its_situations(
    sandbox, shop, reflector, brief
):
    reflector.situations = [brief, "an-id-that-was-never-offered"]
    key = sandbox.store_session(shop, dialogue(), offered=[brief])
    reflect(sandbox, "count", use_model=False)
    assert votes(sandbox)["clean"] == 0
    reflect(sandbox, "count")
    grow(sandbox, key, End())
    reflect(sandbox, "count")
    assert votes(sandbox)["clean"] == 1
    assert [data["session_calls"] for data in reflector.classified] == [
        ["shell: npm install left-pad"]
    ]


def test_a_running_session_is_read_for_situations_only_when_it_ends(
    sandbox, shop, reflector, brief
):
    key = sandbox.store_session(shop, [], offered=[brief])
    grow(
        sandbox,
        key,
        Input(id="first", text="hello"),
        ToolCall(id="c", tool="read"),
        Reply(text="Hello."),
    )
    reflect(sandbox)
    assert reflector.classified == []
    grow(sandbox, key, End())
    reflect(sandbox, "count")
    assert (len(reflector.classified), votes(sandbox)["matched"]) == (1, 0)


@pytest.mark.parametrize(
    ("field", "vote", "evidence"), [("repeats", "recurrence", 2), ("concerns", "harm", 1)]
)
def test_a_repeat_is_a_recurrence_and_an_objection_is_harm(
    sandbox, shop, reflector, brief, field, vote, evidence
):
    reflector.corrections["hm"] = (
        {"repeats": brief} if field == "repeats" else {"concerns": [brief], "durable": False}
    )
    sandbox.store_session(shop, dialogue("hm"), offered=[brief])
    reflect(sandbox, "count")
    assert (votes(sandbox)[vote], len(skills(sandbox)[BRIEF["name"]].evidence)) == (1, evidence)
    assert reflector.edited == []


@pytest.mark.parametrize(
    "reply",
    [
        {"labels": []},
        {"labels": [{"id": 1, "kind": "none"}] * 2},
        {"labels": [{"id": 1, "kind": "correction", "quote": "always use pnpm", "durable": True}]},
        {"labels": [{"id": 1, "kind": "correction", "quote": "Added it.", "durable": True}]},
        {"labels": [{"id": 1, "kind": "correction", "quote": " ", "durable": True}]},
        {"labels": [{"id": 1, "kind": "correction", "quote": "pnpm", "durable": True, "score": 1}]},
    ],
)
def test_an_unsound_reply_changes_nothing_and_leaves_the_session_pending(
    sandbox, shop, reflector, reply
):
    reflector.readings.append(reply)
    reflector.edits.append(edit("add", PNPM))
    sandbox.store_session(shop, dialogue("no, use pnpm here, not npm"))
    reflect(sandbox)
    assert [redirect.kind for redirect in redirects(sandbox).values()] == ["flagged"]
    assert (skills(sandbox), model_status(sandbox)["sessions"]["waiting"]) == ({}, 1)
