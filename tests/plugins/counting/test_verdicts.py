import random
import time

import pytest

from rematch_core.api import Entry, Evidence, Origin
from rematch_plugins.counting.keep import DEFAULT, STRICT
from support.claude_files import Transcript
from support.records import PNPM, ran, shell, typed, work
from support.simulation import run_trial

#: What a session does, for each vote.
SESSIONS = {
    "clean": lambda: ran("pnpm i"),
    "recurrence": lambda: ran("npm i"),
    "harm": lambda: ran("pnpm i", error=True, output="sh: pnpm: command not found"),
}


def use_pnpm(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]


def test_a_trial_seldom_finds_a_useless_entry_helpful_and_mostly_finds_a_helpful_one():
    chance = random.Random(1)
    found = {
        left: sum(
            run_trial(chance, chance.uniform(0.15, 0.6), left)[0] == "helpful" for _ in range(3000)
        )
        / 3000
        for left in (1, 0.1)
    }
    assert 0 < found[1] <= 0.05
    assert found[0.1] > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_counting_is_idempotent_independent_of_order_and_rebuilt_from_the_journal(
    sandbox, shop, seed
):
    chance = random.Random(seed)
    policy = (DEFAULT, STRICT)[seed % 2]
    sandbox.run("config", "set", "providers.keep-policy", ("default", "strict")[seed % 2])
    votes = chance.choices(list(SESSIONS), (12, 2, 1), k=80 if seed == 0 else 14)
    entry = use_pnpm(sandbox, shop)
    for number in chance.sample(range(len(votes)), len(votes)):
        sandbox.store_session(shop, SESSIONS[votes[number]](), offered=[entry], at=1e9 + number)
        if chance.random() < 0.4:
            work(sandbox, "count")
    strikes = ["none" if vote == "recurrence" and policy is DEFAULT else vote for vote in votes]
    assert work(sandbox, "count")["use-pnpm"].standing == policy.verdict(strikes)[0]
    with sandbox.app() as app:
        head = app.journal.head
        assert [ballot.vote for ballot in app.votes.of(app.library.get(entry))] == votes
        app.store.execute("DELETE FROM progress")
        app.store.execute("DELETE FROM bookmarks")
    work(sandbox, "count")
    live = sandbox.entries()
    with sandbox.app() as app:
        assert app.journal.head == head
        app.journal.rebuild()
    assert sandbox.entries() == live


def test_a_long_kept_entry_is_still_under_watch(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]
    for _ in range(70):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry], at=time.time() - 100)
    statuses = [work(sandbox, "count")["use-pnpm"].status]
    for _ in range(4):
        sandbox.store_session(shop, SESSIONS["harm"](), offered=[entry])
        statuses.append(work(sandbox, "count")["use-pnpm"].status)
    assert statuses == ["kept"] * 4 + ["retired"]


@pytest.mark.parametrize(("policy", "harm"), [("default", 0), ("strict", 1)])
def test_only_the_strict_policy_counts_unrelated_harm(sandbox, shop, policy, harm):
    sandbox.run("config", "set", "providers.keep-policy", policy)
    entry = sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]
    failures = [record for _ in range(3) for record in ran("make docs", error=True)]
    sandbox.store_session(shop, [*ran("pnpm i"), *failures], offered=[entry])
    sandbox.run("count")
    assert sandbox.entries()["use-pnpm"]["counters"] == {
        "matched": 1,
        "clean": 1 - harm,
        "recurrence": 0,
        "harm": harm,
    }


def test_an_imported_session_counts_only_if_its_file_shows_the_offer(sandbox, shop):
    sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)
    offer = {
        "type": "hook_additional_context",
        "content": [str(next(sandbox.root.offered.rglob("SKILL.md")))],
    }
    Transcript(shop, at=1e9).prompt("add").shell("npm i").save(sandbox.home)
    Transcript(shop, at=1e9).row("attachment", attachment=offer).prompt("add").shell("pnpm i").save(
        sandbox.home
    )
    sandbox.run("learn", "--no-model", sandbox.home)
    assert sandbox.entries()["use-pnpm"]["counters"] == {
        "matched": 1,
        "clean": 1,
        "recurrence": 0,
        "harm": 0,
    }


@pytest.mark.parametrize(
    ("votes", "status"),
    [(["clean"] * 4, "kept"), (["recurrence"] * 2, "retired"), (["harm"] * 2, "retired")],
)
def test_under_strict_four_clean_sessions_keep_and_two_strikes_retire(sandbox, shop, votes, status):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    entry = use_pnpm(sandbox, shop)
    for vote in votes:
        assert work(sandbox, "count")["use-pnpm"].status == "provisional"
        sandbox.store_session(shop, SESSIONS[vote](), offered=[entry])
    assert work(sandbox, "count")["use-pnpm"].status == status


def remember_uv(sandbox, shop):
    sandbox.store_session(shop, [typed("remember: use uv, not pip")])
    states = work(sandbox, "reflect", "count").values()
    return max((state for state in states if state.kind == "skill"), key=lambda one: bool(one.live))


def ignore_uv(sandbox, shop, state):
    for _ in range(2):
        sandbox.store_session(shop, [typed("go"), *ran("pip install rich")], offered=[state.id])
    return work(sandbox, "count")[state.name]


def test_a_remembered_rule_that_is_ignored_stays_live(sandbox, shop):
    state = ignore_uv(sandbox, shop, remember_uv(sandbox, shop))
    assert state.live
    assert sandbox.entries()[state.name]["effect"] == "ignored"


def test_remembering_a_retired_rule_again_brings_it_back(sandbox, shop):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    assert not ignore_uv(sandbox, shop, remember_uv(sandbox, shop)).live
    assert remember_uv(sandbox, shop).live


@pytest.mark.parametrize(("declined", "live"), [(False, True), (True, False)])
def test_with_no_model_saying_it_again_brings_back_what_the_counters_retired(
    sandbox, shop, declined, live
):
    def correct():
        sandbox.store_session(shop, [typed("add"), shell("npm i"), typed("use pnpm, not npm")])
        return work(sandbox, "reflect", "count")["use-pnpm"]

    entry = correct().id
    for _ in range(2):
        sandbox.store_session(shop, SESSIONS["harm"](), offered=[entry])
    assert not work(sandbox, "count")["use-pnpm"].live
    if declined:
        sandbox.run("library", "retire", entry)
    assert bool(correct().live) == live


def test_two_recurrences_retire_an_entry_with_no_typed_words(sandbox, shop):
    call = shell("npm i")
    key = sandbox.store_session(shop, [call])
    folder = sandbox.write_entry("use-pnpm", "When adding packages, use pnpm.", **PNPM)
    with sandbox.app() as app:
        branch = app.sessions.get(key).branch
        state = app.gate.stage(Entry.read(folder), branch, Origin.MODEL, [Evidence(key, call.id)])
        app.gate.approve(state.id, state.current.hash)
    for _ in range(2):
        sandbox.store_session(shop, ran("npm i"), offered=[state.id])
    assert work(sandbox, "count")["use-pnpm"].status == "retired"


def test_a_change_of_policy_does_not_bring_back_what_was_retired(sandbox, shop):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    state = ignore_uv(sandbox, shop, remember_uv(sandbox, shop))
    sandbox.run("config", "set", "providers.keep-policy", "default")
    assert ignore_uv(sandbox, shop, state).status == "retired"
