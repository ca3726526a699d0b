import random
import time

import pytest

from rematch_plugins.counting.keep import DEFAULT
from support.claude_files import Transcript
from support.records import PNPM, ran, work
from support.simulation import (
    KINDS,
    records_of,
    run_trial,
    sessions_of,
    share_kept,
    standing_of,
    vote_of,
)


def test_in_simulation_helpful_entries_stay_and_useless_and_harmful_ones_go():
    helpful, useless, harmful = (share_kept(kind, DEFAULT, 60_000) for kind in KINDS)
    assert helpful >= 0.95
    assert useless <= 0.05
    assert harmful <= 0.01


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
    shapes = list(sessions_of(KINDS[seed % 3], chance, 80 if seed == 0 else 14))
    entry = sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]
    for number in chance.sample(range(len(shapes)), len(shapes)):
        sandbox.store_session(shop, records_of(*shapes[number]), offered=[entry], at=1e9 + number)
        if chance.random() < 0.4:
            work(sandbox, "count")
    assert work(sandbox, "count")["use-pnpm"].standing == standing_of(shapes, DEFAULT)
    with sandbox.app() as app:
        head = app.journal.head
        assert [ballot.vote for ballot in app.votes.of(app.library.get(entry))] == [
            vote_of(s, False) for s in shapes
        ]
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
        sandbox.store_session(shop, ran("npm i"), offered=[entry])
        statuses.append(work(sandbox, "count")["use-pnpm"].status)
    assert statuses == ["kept"] * 4 + ["retired"]


@pytest.mark.parametrize(("policy", "harm"), [("default", 0), ("strict", 1)])
def test_only_the_strict_policy_counts_unrelated_harm(sandbox, shop, policy, harm):
    sandbox.run("config", "set", "providers.keep-policy", policy)
    entry = sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]
    sandbox.store_session(shop, records_of(False, False, True), offered=[entry])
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
