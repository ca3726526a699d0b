import time

import pytest

from support.records import PNPM, ran, shell, typed, work

TRIGGER = "When adding packages, use pnpm."


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]


def test_why_gives_quotes_votes_and_the_status_on_either_side_of_a_transition(sandbox, shop):
    for number in range(8):
        sandbox.store_session(shop, ran("pnpm i" if number < 1 else "npm i"), at=time.time() - 100)
    sandbox.store_session(
        shop, [typed("add"), shell("npm i"), typed("use pnpm, not npm")], at=time.time() - 50
    )
    entry = work(sandbox, "reflect")["use-pnpm"].id
    for _ in range(4):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry])
    sandbox.run("count")
    text = sandbox.run("why", "use-pnpm").stdout
    for part in (
        "use pnpm, not npm",
        "keep by rematch (4 clean sessions): now kept",
        "Before: broken or repeated in 7 of 8 sessions",
        "too-early",
    ):
        assert part in text
    assert text.count("vote clean") == 4
    staged, kept = (transition["at"] for transition in sandbox.json("why", entry)["transitions"])
    assert [sandbox.json("why", entry, "--asof", at)["status"] for at in (kept - 1e-4, kept)] == [
        "provisional",
        "kept",
    ]
    assert sandbox.json("why", entry, "--asof", staged)["counters"]["matched"] == 0
    assert sandbox.json("why", entry, "--asof", time.strftime("%Y-%m-%d"))["status"] == "kept"
    assert (
        "did not exist yet"
        in sandbox.run("why", entry, "--asof", "2020-01-01T00:00Z", status=1).stderr
    )
    assert "is not a time" in sandbox.run("why", entry, "--asof", "01/02/2027", status=1).stderr
    for _ in range(4):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry])
    sandbox.run("count")
    assert "Effect: helped" in sandbox.run("why", entry).stdout
