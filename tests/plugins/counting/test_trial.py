import uuid

import pytest

from rematch_core.api import End, Runtime, Start, exclusive
from support.records import NO_NPM, PNPM, shell

TRIGGER = "When adding packages, use pnpm."


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]


def test_a_trial_withholds_half_reaches_a_verdict_and_ends(sandbox, shop, entry):
    sandbox.run("library", "pin", entry)
    assert "too early for a verdict" in sandbox.run("trial", entry).stdout
    arms = []
    with sandbox.app() as app, exclusive(app):
        for _ in range(60):
            session = Runtime(app.root, "claude-code").session(uuid.uuid4().hex, str(shop))
            arms.append(TRIGGER in session.handle(Start()).offer)
            session.handle(shell("pnpm i" if arms[-1] else "npm i"), End())
        (app.root.run / "wake").unlink()
    assert 10 < sum(arms) < 50
    sandbox.run("count")
    assert sandbox.json("trial", entry) == {
        "verdict": "helpful",
        "offered": {"sessions": sum(arms), "mistakes": 0},
        "withheld": {"sessions": 60 - sum(arms), "mistakes": 60 - sum(arms)},
    }
    assert sandbox.entries()["use-pnpm"]["counters"]["matched"] == sum(arms)
    assert "found use-pnpm helpful" in sandbox.run("why", entry).stdout
    assert "found use-pnpm helpful" in sandbox.run("digest").stdout
    runtime = Runtime(sandbox.root, "claude-code")
    assert all(
        TRIGGER in runtime.session(f"later-{number}", str(shop)).briefing() for number in range(20)
    )


def test_a_blocking_hook_is_never_put_on_trial(sandbox, shop):
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    assert "never withheld" in sandbox.run("trial", "no-npm", status=1).stderr
