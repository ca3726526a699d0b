"""Escalation, `why`, `backtest` and `trial`."""

import json
import time
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rematch_core.api import End, Matcher, Redirect, Run, Runtime, Start, command_screen, exclusive, run_phases
from rematch_plugins.reports.rates import compare, rate
from support.records import NO_NPM, PNPM, ran, shell, typed, work

TRIGGER = "When adding packages, use pnpm."


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]


def test_a_recurrence_proposes_the_hook_once_and_it_outlives_the_text(sandbox, shop, entry):
    sandbox.store_session(shop, ran("npm i"), offered=[entry])
    assert "enforce-use-pnpm is pending" in sandbox.run("count").stdout
    assert "It fires on the call that it was learned from." in sandbox.run("digest").stdout
    sandbox.store_session(shop, ran("npm ci"), offered=[entry])
    states = work(sandbox, "count")
    assert (states["use-pnpm"].status, states["enforce-use-pnpm"].pending) == ("retired", ["hook"])
    sandbox.run("library", "decline", "enforce-use-pnpm")
    sandbox.store_session(shop, ran("npm i"), offered=[entry])
    assert [name for name in work(sandbox, "count") if "pnpm" in name] == ["enforce-use-pnpm", "use-pnpm"]


def repeat(sandbox, shop, entry):
    key = sandbox.store_session(shop, [typed("go"), typed("shorter!", id=(said := uuid.uuid4().hex))], offered=[entry])
    with sandbox.app() as app:
        app.redirects.save(Redirect(said, key, "", time.time() + 1, lesson=entry))


@pytest.mark.parametrize(("choice", "pending"), [("pin", None), ("fragment", "prompt")])
def test_a_lesson_in_words_that_is_ignored_twice_is_not_dropped_in_silence(sandbox, shop, choice, pending):
    entry = sandbox.create(shop, "brief", "When replying, be brief.", "## Laws\n- Skip the summary.\n")["id"]
    for _ in range(2):
        repeat(sandbox, shop, entry)
    assert work(sandbox, "count")["brief"].status == "retired"
    digest = sandbox.run("digest").stdout
    assert "the lesson brief is not working" in digest
    assert f"`rematch library {choice} brief`" in digest
    sandbox.run("library", choice, "brief")
    sandbox.run("count")
    assert (sandbox.entries()["brief"]["status"], sandbox.entries()["brief"]["pending"]) == ("provisional", pending)
    assert ("+- Skip the summary." in sandbox.run("digest").stdout) == bool(pending)


def test_a_lesson_in_words_is_reworded_once_with_one_retry_for_lint(sandbox, shop, model):
    entry = sandbox.create(shop, "brief", "When replying, be brief.", "## Laws\n- Skip the summary.\n")["id"]
    sandbox.run("config", "set", "model", json.dumps({"runner": "endpoint", "url": f"{model.url}/v1", "name": "lab"}))
    repeat(sandbox, shop, entry)
    lines = ["When replying, see /home/someone/style.", "When ending a turn, write no summary."]
    model.script(*(json.dumps({"description": line}) for line in lines))
    for _ in range(2):
        with sandbox.app() as app:
            run_phases(app, ["count", "maintain"], Run())
    assert (len(model.requests), sandbox.warnings) == (2, [])
    shown = sandbox.json("library", "show", "brief")
    assert (shown["status"], shown["description"]) == ("provisional", lines[1])
    assert "- Skip the summary." in shown["files"]["SKILL.md"]


def test_why_gives_quotes_votes_and_the_status_on_either_side_of_a_transition(sandbox, shop):
    for number in range(8):
        sandbox.store_session(shop, ran("pnpm i" if number < 1 else "npm i"), at=time.time() - 100)
    sandbox.store_session(shop, [typed("add"), shell("npm i"), typed("use pnpm, not npm")], at=time.time() - 50)
    entry = work(sandbox, "reflect")["use-pnpm"].id
    for _ in range(4):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry])
    sandbox.run("count")
    text = sandbox.run("why", "use-pnpm").stdout
    for part in ("use pnpm, not npm", "keep by rematch (4 clean sessions): now kept", "before: 7 in 8", "too early"):
        assert part in text
    assert text.count("vote clean") == 4
    staged, kept = (transition["at"] for transition in sandbox.json("why", entry)["transitions"])
    assert [sandbox.json("why", entry, "--asof", at)["status"] for at in (kept - 1e-4, kept)] == ["provisional", "kept"]
    assert sandbox.json("why", entry, "--asof", staged)["counters"]["matched"] == 0
    assert sandbox.json("why", entry, "--asof", time.strftime("%Y-%m-%d"))["status"] == "kept"
    assert "did not exist yet" in sandbox.run("why", entry, "--asof", "2020-01-01T00:00Z", status=1).stderr
    assert "is not a time" in sandbox.run("why", entry, "--asof", "01/02/2027", status=1).stderr
    for _ in range(4):
        sandbox.store_session(shop, ran("pnpm i"), offered=[entry])
    sandbox.run("count")
    assert "Fewer mistakes: -88 points" in sandbox.run("why", entry).stdout


def test_the_interval_of_a_change_is_built_from_the_two_wilson_intervals():
    assert compare(rate(48, 80), rate(56, 70))["interval"] == pytest.approx([0.0524, 0.3339], abs=1e-4)


def test_backtest_lists_the_calls_and_which_were_corrected(sandbox, shop):
    sandbox.store_session(shop, [typed("add"), *ran("cd a && npm i"), typed("no, that is wrong"), *ran("pnpm i")])
    sandbox.store_session(shop, [typed("add"), *ran("npm ci"), *ran("echo npm i"), typed("thanks, now commit")])
    sandbox.store_session(sandbox.repo("other"), ran("npm i"))
    work(sandbox, "reflect")
    folder = sandbox.write_entry("no-npm", hook=NO_NPM, when=PNPM["when"])
    assert sandbox.json("backtest", folder)["fired"] == 3
    sandbox.run("create", "--from", folder, cwd=shop)
    found = sandbox.json("backtest", "no-npm")
    assert [found[key] for key in ("sessions", "applied", "fired", "corrected")] == [2, 3, 2, 1]
    assert [(call["call"], call["corrected"]) for call in found["calls"]] == [
        ("npm ci", False),
        ("cd a && npm i", True),
    ]
    assert "It would have denied 2 calls." in sandbox.run("backtest", "no-npm").stdout


def test_backtest_replays_hooks_that_have_memory_and_refuses_what_it_cannot_search(sandbox, shop):
    sandbox.store_session(shop, [shell(command) for command in "aaaabaaa"])
    sandbox.run("digest")
    assert sandbox.json("backtest", "stuck-detector")["fired"] == 1
    sandbox.create(shop, "brief", "When replying, be brief.")
    assert "nothing to search for" in sandbox.run("backtest", "brief", status=1).stderr


WORDS = st.sampled_from(["npm", "'npm'", "\\npm", "install", "  ", "&&", ";", "\\\n", "sudo", '"a b"', "NPM", "é"])


@given(
    st.lists(WORDS, max_size=8), st.sampled_from(["^npm install", r"(?i)^p?npm\b", '"a b"', "é$", "."]), st.booleans()
)
def test_the_quick_screen_passes_every_call_that_matches(words, pattern, nested):
    line = " ".join(words)
    call = shell("bash -c '{}'".format(line.replace("'", "")) if nested else line)
    assert command_screen({"command": pattern})(call) or not Matcher({"command": pattern}).matches(call)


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
    assert all(TRIGGER in runtime.session(f"later-{number}", str(shop)).briefing() for number in range(20))


def test_a_blocking_hook_is_never_put_on_trial(sandbox, shop):
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    assert "never withheld" in sandbox.run("trial", "no-npm", status=1).stderr
