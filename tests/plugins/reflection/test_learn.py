"""`rematch learn` on a long history. The model is scripted."""

import signal
import subprocess
import sys
import threading
import time

import pytest

from rematch_core.testing.sandbox import wait_for
from rematch_core.testing.terminal import open_terminal
from support.places import posix_only
from support.reflection import PNPM, QUIET, configure, dialogue, edit, on_endpoint, skills

STEPS = [f"step {number}" for number in range(280)]


@pytest.fixture
def reflector(sandbox, model, shop):
    reflector = on_endpoint(sandbox, model)
    reflector.corrections[QUIET] = {}
    reflector.edits.append(edit("add", PNPM))
    sandbox.store_session(shop, dialogue(QUIET, *STEPS), at=time.time() - 9 * 86400)
    configure(sandbox, daily_tokens=0)
    return reflector


def read(reflector):
    return [text for batch in reflector.prompts_read for text in batch]


def test_with_nobody_to_ask_the_cap_holds_and_the_way_past_it_is_named(sandbox, reflector):
    assert "`rematch learn --yes` finishes it now" in sandbox.run("learn").stdout
    assert reflector.requests == []


@pytest.mark.parametrize(("answer", "learned"), [("y", ["use-pnpm"]), ("n", [])])
def test_in_a_terminal_it_states_the_cost_and_asks(sandbox, shop, reflector, answer, learned):
    with open_terminal(sandbox, shop, ["sh", "-c", "rematch learn; echo exit $?; cat"]) as terminal:
        terminal.see("Read them now?")
        assert "282 prompts to read, with scripted at" in terminal.screen()
        assert reflector.requests == []
        terminal.enter(answer)
        terminal.see("exit 0")
        found = [line.strip() for line in terminal.screen().splitlines() if "Found:" in line]
        assert found == [f"Found: {QUIET}" for _ in learned]
    assert list(skills(sandbox)) == learned


def test_a_yes_tries_a_model_that_was_down_a_moment_ago(sandbox, model, reflector, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model, "wires", {})
        sandbox.run("learn", "--yes", status=None)
    assert not skills(sandbox)
    sandbox.run("learn", "--yes")
    assert list(skills(sandbox)) == ["use-pnpm"]


def test_status_accounts_for_what_was_spent_past_the_cap(sandbox, reflector):
    sandbox.run("learn", "--yes")
    tokens = 110 * len(reflector.requests)
    assert f"{tokens:,} tokens that you agreed to" in sandbox.run("status").stdout


def test_a_few_calls_run_at_once(sandbox, model, reflector):
    together = threading.Barrier(2)
    reflector.readings.extend([lambda data: [together.wait(30), reflector.read(data)][1]] * 2)
    sandbox.run("learn", "--yes")
    assert not together.broken
    assert sorted(read(reflector)) == sorted(["add left-pad", QUIET, *STEPS])


@posix_only
def test_after_ctrl_c_nothing_that_was_read_is_read_again(sandbox, reflector):
    stopped = threading.Event()
    last = [lambda data: [stopped.wait(60), reflector.read(data)][1]]
    reflector.readings.extend([reflector.read] * 4 + last)
    command = [sys.executable, "-I", "-m", "rematch_core", "learn", "--yes"]
    with subprocess.Popen(command, env=sandbox.env, stdout=subprocess.DEVNULL) as learning:
        wait_for(lambda: len(reflector.classified) == 5, "the last call")
        learning.send_signal(signal.SIGINT)
        assert learning.wait(30) == 130
    stopped.set()
    sandbox.run("learn", "--yes")
    assert reflector.prompts_read[5:] == reflector.prompts_read[4:5]
    assert list(skills(sandbox)) == ["use-pnpm"]


@posix_only
@pytest.mark.parametrize("stage", ["group", "write"])
def test_after_ctrl_c_with_all_read_a_yes_still_finishes_past_the_cap(sandbox, reflector, stage):
    reflector.corrections["step 200"] = {"durable": False}
    answer = getattr(reflector, stage)
    reached = threading.Event()
    stopped = threading.Event()
    setattr(reflector, stage, lambda data: [reached.set(), stopped.wait(60), "{}"][-1])
    command = [sys.executable, "-I", "-m", "rematch_core", "learn", "--yes"]
    with subprocess.Popen(command, env=sandbox.env, stdout=subprocess.DEVNULL) as learning:
        assert reached.wait(60)
        learning.send_signal(signal.SIGINT)
        assert learning.wait(30) == 130
    stopped.set()
    setattr(reflector, stage, answer)
    assert " to finish, with scripted" in sandbox.run("learn", "--yes").stdout
    assert list(skills(sandbox)) == ["use-pnpm"]
    assert "to finish" not in sandbox.run("learn", "--yes").stdout


def test_a_history_that_a_model_has_read_is_not_said_to_be_unread(sandbox, shop, reflector):
    sandbox.run("learn", "--yes")
    assert "No model read" not in sandbox.run("learn", "--no-model").stdout
    sandbox.store_session(shop, dialogue("leave the changelog alone"))
    assert "No model read 1 of the sessions" in sandbox.run("learn", "--no-model").stdout
