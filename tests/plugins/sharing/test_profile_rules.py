"""Rules in the user's words, said on two machines that share a profile."""

import time
import uuid

import pytest

from rematch_core.api import End, Input, Run, Start, append, run_phases
from support.machines import Machine, bare_remote

PNPM = "use pnpm, not npm"
NPM = "use npm, not pnpm"


@pytest.fixture
def pair(sandbox):
    remote = bare_remote(sandbox)
    laptop = Machine(sandbox, "laptop")
    desktop = Machine(sandbox, "desktop")
    laptop.join(remote, create=True)
    desktop.join(remote)
    return laptop, desktop


def remember(machine, repo, rule):
    key = f"test/{uuid.uuid4().hex}"
    at = time.time()
    with machine.app() as app:
        start = Start(at=at, cwd=str(repo), branch=app.projects.find(str(repo)).branch)
        said = Input(at=at, id=uuid.uuid4().hex, text=f"remember: {rule}", human=True)
        append(app.traces.part(key), [start, said, End(at=at)])
        app.sessions.index(key)
        assert run_phases(app, ["reflect"], Run(use_model=False)).failed == []


def live(machine):
    with machine.app() as app:
        states = [state for state in app.library.entries() if state.live]
        return [app.library.report(state).description for state in states]


def sync(first, second):
    for machine in (first, second, first):
        machine.sync()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("earlier", [PNPM, "prefer pnpm over npm"])
def test_the_later_of_two_opposite_rules_stays_whoever_syncs_first(shop, pair, earlier, first):
    laptop, desktop = pair
    remember(laptop, shop, earlier)
    remember(desktop, shop, NPM)
    sync(pair[first], pair[1 - first])
    assert live(laptop) == live(desktop) == [NPM]


def test_a_rule_replaces_its_reverse_from_another_machine(shop, pair):
    laptop, desktop = pair
    remember(laptop, shop, "prefer pnpm over npm")
    sync(laptop, desktop)
    remember(desktop, shop, NPM)
    assert live(desktop) == [NPM]


@pytest.mark.parametrize("rule", [PNPM, "keep replies short"])
def test_a_rule_repeats_its_twin_from_another_machine(shop, pair, rule):
    laptop, desktop = pair
    remember(laptop, shop, rule)
    sync(laptop, desktop)
    remember(desktop, shop, rule)
    assert live(desktop) == [rule]


@pytest.mark.parametrize("first", [0, 1])
def test_a_rule_said_again_outlasts_a_retirement_that_it_had_not_heard_of(shop, pair, first):
    laptop, desktop = pair
    remember(laptop, shop, PNPM)
    sync(laptop, desktop)
    remember(desktop, shop, NPM)
    remember(laptop, shop, PNPM)
    sync(pair[first], pair[1 - first])
    assert live(laptop) == live(desktop) == [PNPM]


def test_a_rule_that_is_ignored_on_another_machine_is_not_retired(shop, pair):
    laptop, desktop = pair
    remember(laptop, shop, PNPM)
    sync(laptop, desktop)
    with desktop.app() as app:
        (rule,) = app.library.entries()
    for session in ("test/one", "test/two"):
        desktop.vote(rule.id, session, "recurrence")
    with desktop.app() as app:
        run_phases(app, ["count"], Run(use_model=False))
    sync(desktop, laptop)
    assert desktop.counts(rule.id)["recurrence"] == 2
    assert live(laptop) == live(desktop) == [PNPM]


def test_a_failed_command_on_another_machine_does_not_bring_back_a_replaced_rule(shop, pair):
    laptop, desktop = pair
    remember(laptop, shop, PNPM)
    with laptop.app() as app:
        (replaced,) = app.library.entries()
    remember(laptop, shop, NPM)
    with laptop.app() as app:
        failure = app.sessions.record_request("npm failed, and pnpm worked", human=False)
        app.gate.add_evidence(replaced.id, [failure])
    sync(laptop, desktop)
    assert live(laptop) == live(desktop) == [NPM]


def test_tellings_on_two_machines_add_up_and_a_failed_command_is_none(shop, pair):
    laptop, desktop = pair
    remember(laptop, shop, PNPM)
    sync(laptop, desktop)
    remember(desktop, shop, PNPM)
    with desktop.app() as app:
        (rule,) = app.library.entries()
        failure = app.sessions.record_request("npm failed, and pnpm worked", human=False)
        app.gate.add_evidence(rule.id, [failure])
    sync(desktop, laptop)
    for machine in pair:
        with machine.app() as app:
            assert app.library.get(rule.id).times_said == 2
