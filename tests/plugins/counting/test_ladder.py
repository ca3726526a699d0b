"""The next step for a lesson that is ignored."""

from rematch_plugins.counting.ladder import Ladder
from support.records import PNPM, ran, work


def advice(sandbox, name):
    with sandbox.app() as app:
        return Ladder(app).next_step(app.library.find(name))


def approve(sandbox, name):
    with sandbox.app() as app:
        state = app.library.find(name)
        app.gate.approve(state.id, state.current.hash)


def test_a_rule_about_commands_climbs_from_a_reminder_to_a_hook(sandbox, shop):
    entry = sandbox.create(shop, "use-pnpm", "When adding packages, use pnpm.", **PNPM)["id"]
    sandbox.store_session(shop, ran("npm i"), offered=[entry])
    work(sandbox, "setup", "count")
    for step in ("timely-reminder", "enforce-use-pnpm"):
        assert advice(sandbox, entry).split("`")[1] == f"rematch library approve {step}"
        approve(sandbox, step)
    assert advice(sandbox, entry) == "Nothing to do: enforce-use-pnpm stops the calls."


def test_a_rule_about_writing_climbs_from_a_reminder_to_self_review_and_rewording(sandbox, shop):
    when = {"tool": "edit|write", "path": "^docs/"}
    sandbox.create(shop, "plain", "When writing docs, use plain words.", when=when)
    work(sandbox, "setup")
    for step in ("timely-reminder", "self-review"):
        assert advice(sandbox, "plain").split("`")[1] == f"rematch library approve {step}"
        approve(sandbox, step)
    assert "`rematch library edit plain`" in advice(sandbox, "plain")
