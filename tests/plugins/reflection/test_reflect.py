"""The backlog, caps, failures and the worker. The model is scripted."""

import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from rematch_core.api import Input, Route, Router, TurnEnd, append
from rematch_core.session.wake import wake
from rematch_core.testing.sandbox import wait_for
from support.reflection import (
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

EXPLICIT = "no, use pnpm here, not npm"
RULE = "remember: squash migrations before a release"
WEEK = 7 * 86400


@pytest.fixture
def reflector(sandbox, model):
    return on_endpoint(sandbox, model)


def age_failures(sandbox):
    with sandbox.app() as app:
        app.store.execute("UPDATE attempts SET at = at - 3600")
        app.store.execute("UPDATE model_calls SET at = at - 3600")


def store_history(sandbox, repo, count):
    """Sessions of a week ago, each read in a call of its own. Session 0 is the newest."""
    first = sandbox.store_session(repo, dialogue("step 0"), at=time.time() - WEEK)
    with sandbox.app() as app, app.store.transaction():
        # A session that was offered entries votes on them, so it shares no call.
        model = app.sessions.save(replace(app.sessions.get(first), offered=True))
        for number in range(1, count):
            key = f"test/old-{number}"
            records = [
                Input(id=f"a{number}", text="hello"),
                Input(id=f"b{number}", text=f"step {number}"),
            ]
            size = append(app.traces.part(key), records)
            app.sessions.save(
                replace(model, key=key, thread=key, last=model.last - number, size=size)
            )


def go_live(sandbox, repo, text):
    key = sandbox.store_session(repo, dialogue(text))
    sandbox.root.queue.mkdir(exist_ok=True)
    (sandbox.root.queue / key.replace("/", ".")).touch()
    wake(sandbox.root)


def read_so_far(reflector):
    return [batch[-1] for batch in reflector.prompts_read]


def test_failures_back_off_stop_after_three_and_leave_the_session_to_the_embedded_editor(
    sandbox, shop, reflector
):
    reflector.readings.extend(["nonsense"] * 3)
    key = sandbox.store_session(shop, dialogue(EXPLICIT))
    for attempt in (1, 2, 3):
        assert skills(sandbox) == {}
        reflect(sandbox)
        reflect(sandbox)
        assert len(reflector.classified) == attempt
        age_failures(sandbox)
    reflect(sandbox)
    assert (len(reflector.classified), skills(sandbox)["use-pnpm"].origin) == (3, "embedded")
    assert "Failed three times: 1 session" in sandbox.run("status").stdout
    sandbox.run("reflect", key)
    assert model_status(sandbox)["sessions"] == {"waiting": 0, "given_up": 0, "no_model": 0}


def test_a_model_that_is_down_costs_three_calls_and_not_one_for_each_session(
    sandbox, shop, reflector
):
    reflector.readings.extend(["nonsense"] * 3)
    store_history(sandbox, shop, 10)
    assert "10 sessions still to read" in sandbox.run("reflect", status=1).stdout
    assert len(reflector.classified) == 3
    sandbox.run("reflect", "--retry")
    assert model_status(sandbox)["sessions"]["waiting"] == 0


def test_sessions_that_had_no_model_are_reflected_on_once_there_is_one(sandbox, shop, model):
    sandbox.store_session(shop, dialogue(EXPLICIT, "shorter"))
    assert "No model read" in reflect(sandbox).notes[0]
    reflector = on_endpoint(sandbox, model)
    reflector.corrections = {EXPLICIT: {"known": "pnpm"}, "shorter": {}}
    assert reflect(sandbox).notes == []
    assert [lesson["gist"] for lesson in reflector.lessons_written] == ["shorter"]
    assert list(skills(sandbox)) == ["use-pnpm"]


@pytest.mark.parametrize("fault", ["nothing", "nonsense", "cap", "lint", "unrelated"])
def test_a_remembered_rule_is_never_lost(sandbox, shop, reflector, fault):
    sandbox.create(shop, "colours", "When styling, buttons are never red.")
    replies = {
        "nonsense": ["nonsense"],
        "lint": [edit("add", PNPM | {"when": {"command": "(?<=a)"}})] * 2,
        "unrelated": [edit("repeat", target="buttons")],
    }
    reflector.edits.extend(replies.get(fault, ()))
    configure(sandbox, daily_tokens=0 if fault == "cap" else 100_000)
    sandbox.store_session(shop, [Input(text=RULE), TurnEnd()])
    reflect(sandbox)
    learned = [
        (state.name, state.status) for state in skills(sandbox).values() if state.name != "colours"
    ]
    assert learned == [("squash-migrations-before-a-release", "provisional")]


def test_a_remembered_rule_keeps_its_words_and_gains_the_models_predicates(
    sandbox, shop, reflector
):
    reflector.edits.append(edit("amend", PNPM))
    sandbox.store_session(shop, [Input(text="remember: this is a pnpm workspace"), TurnEnd()])
    reflect(sandbox)
    [state] = skills(sandbox).values()
    with sandbox.app() as app:
        report = app.library.report(state)
    assert report.description == "this is a pnpm workspace"
    assert report.mistake == PNPM["mistake"]
    assert reflector.classified == []


def test_a_remembered_rule_replaces_the_opposite_that_the_editor_names(sandbox, shop, reflector):
    sandbox.create(shop, "colours", "When styling, buttons are never red.")
    reflector.edits.append(edit("supersede", PNPM, "buttons"))
    sandbox.store_session(shop, [Input(text="remember: paint danger crimson"), TurnEnd()])
    reflect(sandbox)
    assert [name for name, state in skills(sandbox).items() if state.live] == [
        "paint-danger-crimson"
    ]


def test_the_daily_cap_holds_over_5000_sessions_and_keeps_room_for_a_live_one(
    sandbox, shop, reflector
):
    configure(sandbox, daily_tokens=12_000)
    store_history(sandbox, shop, 5000)
    wake(sandbox.root)
    sandbox.settle()
    status = model_status(sandbox)
    read = read_so_far(reflector)
    assert 0 < status["spent_tokens"] == 110 * len(read) <= 9000
    assert read == [f"step {number}" for number in range(len(read))]
    left = f"{5000 - len(read):,} sessions"
    assert f"{left} still to read. The daily cap is reached" in sandbox.root.log_file.read_text()
    assert f"Still to reflect on: {left}" in sandbox.run("status").stdout

    reflector.corrections[QUIET] = {}
    reflector.edits.append(edit("add", PNPM))
    go_live(sandbox, shop, QUIET)
    sandbox.settle()
    assert (list(skills(sandbox)), read_so_far(reflector)) == (["use-pnpm"], [*read, QUIET])


@pytest.mark.parametrize("holder", ["worker", "command"])
def test_a_live_correction_does_not_wait_behind_the_history(sandbox, shop, reflector, holder):
    def interrupt(data):
        go_live(sandbox, shop, QUIET)
        return reflector.read(data)

    store_history(sandbox, shop, 4)
    reflector.readings.append(interrupt)
    wake(sandbox.root) if holder == "worker" else sandbox.run("reflect")
    sandbox.settle()
    assert read_so_far(reflector) == ["step 0", QUIET, "step 1", "step 2", "step 3"]
    assert not sandbox.processes()


def test_count_gets_its_turn_during_a_long_backlog(sandbox, shop, reflector):
    counted = threading.Event()
    store_history(sandbox, shop, 80)
    reflector.readings.extend([lambda data: [counted.wait(1), reflector.read(data)][1]] * 80)
    wake(sandbox.root)
    wait_for(lambda: reflector.classified, "the first call")
    sandbox.run("count")
    assert len(reflector.classified) < 80
    counted.set()
    sandbox.settle()
    assert len(reflector.classified) == 80


def test_twenty_sessions_that_end_at_once_start_one_worker(sandbox, shop, reflector):
    ending = """
import sys
from rematch_core.api import End, Root, Runtime
session = Runtime(Root.from_environment(), "claude-code").session(sys.argv[1], sys.argv[2])
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and print("started", flush=True))
print("ready", flush=True)
sys.stdin.read()
session.handle(End())
"""
    ended = threading.Event()
    store_history(sandbox, shop, 1)
    reflector.readings.append(lambda data: [ended.wait(60), reflector.read(data)][1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": sandbox.env}
    sessions = [
        subprocess.Popen([sys.executable, "-c", ending, f"s{n}", shop], **pipes) for n in range(20)
    ]
    assert all(session.stdout.readline().strip() == b"ready" for session in sessions)
    for session in sessions:
        session.stdin.close()
    said = [word for session in sessions for word in session.stdout.read().split()]
    assert [session.wait() for session in sessions] == [0] * 20
    ended.set()
    sandbox.settle()
    assert said == [b"started"]
    assert not sandbox.processes()


def test_a_usage_limit_uses_none_of_a_sessions_attempts(sandbox, shop):
    sandbox.program("claude", "echo 'Claude AI usage limit reached' >&2; exit 1")
    configure(sandbox, runner="claude-code")
    sandbox.store_session(shop, dialogue(EXPLICIT, provider="anthropic"), harness="claude-code")
    for _ in range(4):
        reflect(sandbox)
        age_failures(sandbox)
    status = model_status(sandbox)
    assert [call["outcome"] for call in status["calls"]] == ["usage limit"] * 4
    assert status["sessions"] == {"waiting": 1, "given_up": 0, "no_model": 0}


def test_a_hung_model_is_killed_with_its_children_and_charged(sandbox, shop):
    started = sandbox.folder / "tmp" / "started"
    sandbox.program("claude", f"(sleep 300 &); sleep 300 & touch '{started}'; sleep 300")
    configure(sandbox, runner="claude-code", seconds=1)
    sandbox.store_session(shop, dialogue(EXPLICIT, provider="anthropic"), harness="claude-code")
    wake(sandbox.root)
    sandbox.settle()
    status = model_status(sandbox)
    assert started.exists()
    assert not sandbox.processes()
    assert "no answer in 1 seconds" in status["last_error"]
    assert (status["spent_tokens"] > 0, status["sessions"]["waiting"]) == (True, 1)


def test_by_default_no_quote_or_gist_joins_a_call_to_another_provider(sandbox, shop, reflector):
    reflector.corrections = {
        "too long": {"durable": False, "gist": "Keep reports short."},
        "shorter": {"durable": False, "gist": "Keep reports short."},
        "the zebra is wrong": {"durable": False, "gist": "Paint the okapi."},
    }
    # A session whose harness is named like the runner takes the default route, to its own provider.
    configure(sandbox, runner=None)
    first = dialogue("too long", "the zebra is wrong", provider="acme")
    sandbox.store_session(shop, first, harness="endpoint", at=time.time() - WEEK)
    reflect(sandbox)
    before = len(reflector.requests)
    sandbox.store_session(shop, dialogue("shorter", provider="other"), harness="endpoint")
    reflect(sandbox)
    assert [said["user"] for said in reflector.lessons_written[0]["said"]] == ["shorter"]
    sent = " ".join(request.text for request in reflector.requests[before:])
    assert not any(word in sent for word in ("too long", "zebra", "okapi"))


@pytest.mark.parametrize(("provider", "is_shown"), [("acme", True), ("other", False)])
def test_an_entry_that_a_route_is_not_offered_is_shown_only_to_the_one_that_taught_it(
    sandbox, shop, reflector, provider, is_shown
):
    configure(sandbox, runner=None)
    first = dialogue("remember: paint the okapi", provider="acme")
    sandbox.store_session(shop, first, harness="endpoint", at=time.time() - WEEK)
    reflect(sandbox)
    before = len(reflector.requests)
    reflector.corrections[QUIET] = {}
    sandbox.store_session(shop, dialogue(QUIET, provider=provider), harness="endpoint")
    reflect(sandbox)
    assert reflector.lessons_written[-1]["gist"] == QUIET
    assert any("okapi" in request.text for request in reflector.requests[before:]) == is_shown


def test_a_route_is_shown_what_its_host_is_offered_and_nothing_else(sandbox, shop):
    sandbox.store_session(shop, dialogue("remember: paint the okapi", "remember: feed the zebra"))
    reflect(sandbox, use_model=False)
    sandbox.run("library", "retire", "feed-the-zebra")
    sandbox.create(shop, "narrow", "When in doubt, ask.", when={"harness": "pi", "always": True})
    sandbox.root.harness("codex").mkdir(parents=True)
    with sandbox.app() as app:
        states = [state for state in app.library.entries() if state.kind == "skill"]
        shown = {
            host: [state.name for state in states if Router(app).may_show(state, Route(host))]
            for host in ("codex", "pi")
        }
    assert shown == {"codex": ["paint-the-okapi"], "pi": []}


def test_forgetting_a_session_erases_what_reflection_derived_from_it(sandbox, shop, reflector):
    reflector.corrections["the zebra is wrong"] = {"gist": "Paint the okapi."}
    reflector.edits.append(edit("add", PNPM | {"laws": ["Feed the giraffe."]}))
    key = sandbox.store_session(shop, dialogue("the zebra is wrong"))
    sandbox.run("learn")
    words = ("zebra", "okapi", "giraffe")
    assert all(map(sandbox.files_holding, words))
    sandbox.run("forget", "--yes", key)
    assert not any(map(sandbox.files_holding, words))
    assert model_status(sandbox)["spent_tokens"] == 220
