"""What `status`, `why` and `report` lead with."""

import time

import pytest

from rematch_core.api import Evidence, Firing, Reply
from rematch_plugins.sharing.ship.evidence import describe
from support.records import NO_NPM, PNPM, ran, typed, work


def tell(sandbox, shop, entry, records, **options):
    """A session whose last record is filed as a telling of the entry."""
    key = sandbox.store_session(shop, records, **options)
    work(sandbox, "count")
    with sandbox.app() as app:
        app.gate.add_evidence(entry, [Evidence(key, records[-1].id)])


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]


@pytest.mark.parametrize("command", ["status", "report"])
def test_a_lesson_that_is_no_longer_said_leads(sandbox, shop, entry, command):
    for _ in range(5):
        tell(sandbox, shop, entry, [*ran("npm i"), typed("pnpm!")], at=time.time() - 60)
    for _ in range(6):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry])
    work(sandbox, "count")
    shown = sandbox.run(command).stdout
    line = "use-pnpm  said in 6 sessions before, 0 since; came up in 6 (helped)"
    assert f"You have stopped having to repeat:\n  {line}\n" in shown
    assert shown.index(line) < shown.index("Skills kept from real use: 1 (1 helped)")


@pytest.mark.parametrize("command", [["status"], ["report"], ["why", "use-pnpm"]])
def test_an_ignored_lesson_comes_with_what_to_do(sandbox, shop, entry, command):
    for _ in range(2):
        sandbox.store_session(shop, ran("npm i"), offered=[entry])
    work(sandbox, "count")
    shown = sandbox.run(*command).stdout
    assert "broken in 2 of its last 2 sessions" in shown
    assert "`rematch library approve enforce-use-pnpm`" in shown


def test_a_habit_is_still_said_and_not_ignored(sandbox, shop, entry):
    for _ in range(3):
        tell(sandbox, shop, entry, [typed("add a, with pnpm")], offered=[entry])
    work(sandbox, "count")
    lessons = sandbox.json("status")["lessons"]
    assert [lesson["said"] for lesson in lessons["still_said"]] == [{"before": 1, "since": 3}]
    assert lessons["ignored"] == []


def test_a_telling_that_is_filed_late_replaces_its_sessions_vote(sandbox, shop, entry):
    records = [typed("go"), *ran("pnpm i"), Reply(text="Done."), typed("pnpm, remember")]
    tell(sandbox, shop, entry, records, offered=[entry])
    work(sandbox, "count")
    assert sandbox.entries()["use-pnpm"]["counters"]["recurrence"] == 1


def test_the_text_gets_no_credit_for_what_its_hook_denied(sandbox, shop, entry):
    hook = sandbox.create(shop, "no-npm", hook=NO_NPM, enforces="use-pnpm", approve=True)["id"]
    for line in ("pnpm i", "npm i"):
        sandbox.store_session(shop, ran(line), offered=[entry])
    for _ in range(3):
        call, result = ran("npm i", error=True)
        denied = [call, Firing(entry=hook, denied=call.id), result, *ran("pnpm i")]
        sandbox.store_session(shop, denied, offered=[entry, hook])
    state = work(sandbox, "count")["use-pnpm"]
    with sandbox.app() as app:
        cited = describe(app, state, state.current.hash, 1)
    for part in (
        "provisional",
        "4 mistakes in 5 sessions",
        "Effect: ignored",
        "3 calls that a hook",
    ):
        assert part in cited


@pytest.mark.parametrize("command", ["status", "report"])
def test_reminders_and_reviews_are_costed_once(sandbox, shop, entry, command):
    reminder = Firing(entry="a", mode="remind", act="tell", size=400)
    review = Firing(entry="b", mode="review", act="continue", size=1000)
    key = sandbox.store_session(shop, [*ran("pnpm i"), reminder, review], offered=[entry])
    work(sandbox, "count")
    with sandbox.app() as app:
        app.redirects.save_reading(app.sessions.get(key), [])
    work(sandbox, "count")
    cost = "1 reminder, about 100 tokens; 1 self-review, about 250 tokens and 1 extra turn"
    assert cost in sandbox.run(command).stdout


def test_a_repeat_that_no_entry_holds_is_the_next_step(sandbox, shop):
    sandbox.run("install", "claude-code")
    for task in ("add a cart", "list the prices"):
        correction = typed("you forgot to run the tests before committing")
        sandbox.store_session(shop, [typed(task), *ran("git commit -m a"), correction])
    sandbox.run("learn", "--no-model")
    assert sandbox.run("status").stdout.splitlines()[-1].startswith("Next: `rematch review`")
