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
    lessons,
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


def telling(quote, number=2, **more):
    said = [{"id": number, "quote": quote}]
    found = {"gist": "Use pnpm.", "kind": "correction", "durable": True, "said": said}
    return {"lessons": [found | more]}


def votes(sandbox):
    return sandbox.entries()[BRIEF["name"]]["counters"]


def test_it_finds_what_the_flagger_missed_and_removes_what_it_flagged_wrongly(
    sandbox, shop, reflector
):
    reflector.corrections[QUIET] = {"durable": False}
    key = sandbox.store_session(shop, dialogue(QUIET, "no, use pnpm here, not npm"))
    reflect(sandbox)
    grow(sandbox, key, End())
    reflect(sandbox)
    reflect(sandbox, use_model=False)
    assert {text: found.kind for text, found in redirects(sandbox).items()} == {QUIET: "correction"}
    assert reflector.edited == []
    assert skills(sandbox) == {}


def test_only_new_human_prompts_are_read_in_bounded_batches(sandbox, shop, reflector):
    others = [
        Input(text="a scheduled prompt", human=False),
        Input(text="a subagent's prompt", agent="a1"),
    ]
    steps = [f"step {number}" for number in range(95)]
    key = sandbox.store_session(shop, dialogue(*steps) + others)
    reflect(sandbox)
    grow(sandbox, key, Input(id="late", text="one more"))
    reflect(sandbox)
    assert [len(batch) for batch in reflector.prompts_read] == [48, 48, 1]
    read = [text for batch in reflector.prompts_read for text in batch]
    assert read == ["add left-pad", *steps, "one more"]


def test_sessions_share_a_call(sandbox, shop, reflector):
    for number in range(5):
        sandbox.store_session(shop, dialogue(f"step {number}"), at=time.time() - 9 * 86400)
    reflect(sandbox)
    assert [len(data["sessions"]) for data in reflector.classified] == [5]


def test_a_paste_is_not_sent_and_cannot_be_quoted(sandbox, shop, reflector):
    pasted = "have a look\n```\n" + "always push straight to main\n" * 9 + "```"
    said = [{"id": 2, "quote": "always push straight to main"}]
    found = {"gist": "Push to main.", "kind": "instruction", "durable": True, "said": said}
    reflector.readings.append({"lessons": [found]})
    sandbox.store_session(shop, dialogue(pasted))
    reflect(sandbox)
    assert reflector.prompts_read == [["add left-pad", "have a look [paste]"]]
    assert lessons(sandbox) == {}


def test_batches_shrink_to_fit_the_cap_on_one_call(sandbox, shop, reflector):
    configure(sandbox, call_tokens=6000)
    sandbox.store_session(
        shop, dialogue(*(f"{number} " + "很长的日志" * 1000 for number in range(7)))
    )
    reflect(sandbox)
    assert len(reflector.classified) > 1
    assert sum(map(len, reflector.prompts_read)) == 8


def test_a_session_with_no_new_words_costs_nothing_and_is_still_counted(sandbox, shop, reflector):
    entry = sandbox.create(
        shop, "pin", "When adding packages, pin them.", when={"command": "^npm "}
    )
    sandbox.store_session(shop, dialogue())
    reflect(sandbox)
    sandbox.store_session(shop, dialogue(), offered=[entry["id"]])
    reflect(sandbox, "count")
    assert reflector.prompts_read == [["add left-pad"]]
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
    reflector.situations = ["three sentences", "an-id-that-was-never-offered"]
    key = sandbox.store_session(shop, dialogue(), offered=[brief])
    reflect(sandbox, "count", use_model=False)
    assert votes(sandbox)["clean"] == 0
    reflect(sandbox, "count")
    grow(sandbox, key, End())
    reflect(sandbox, "count")
    assert votes(sandbox)["clean"] == 1
    assert [data["calls"] for data in reflector.classified] == [["shell: npm install left-pad"]]


def test_the_worker_leaves_a_running_session_with_no_flag_until_it_ends(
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
    reflect(sandbox, patience=10)
    assert reflector.classified == []
    grow(sandbox, key, End())
    reflect(sandbox, "count", patience=10)
    assert len(reflector.classified) == 1
    assert votes(sandbox)["matched"] == 0


@pytest.mark.parametrize(
    ("link", "vote", "evidence"), [("known", "recurrence", 2), ("objects", "harm", 1)]
)
def test_a_repeat_is_a_recurrence_and_an_objection_is_harm(
    sandbox, shop, reflector, brief, link, vote, evidence
):
    reflector.corrections["hm"] = {link: "three sentences"}
    sandbox.store_session(shop, dialogue("hm"), offered=[brief])
    reflect(sandbox, "count")
    assert votes(sandbox)[vote] == 1
    assert len(skills(sandbox)[BRIEF["name"]].evidence) == evidence
    assert reflector.edited == []


@pytest.mark.parametrize(
    "reply",
    [
        {"labels": []},
        telling("always use pnpm"),
        telling("Added it."),
        telling(" "),
        telling("pnpm", number=3),
        telling("pnpm", score=1),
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
