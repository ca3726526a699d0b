import json
import time
import uuid

import pytest

from rematch_core.api import Redirect, Run, TurnEnd, run_phases
from support.records import PNPM, edit, ran, shell, typed, work

TRIGGER = "When adding packages, use pnpm."


@pytest.fixture
def entry(sandbox, shop):
    return sandbox.create(shop, "use-pnpm", TRIGGER, **PNPM)["id"]


def test_a_recurrence_proposes_the_hook_once(sandbox, shop, entry):
    sandbox.store_session(shop, ran("npm i"), offered=[entry])
    assert "enforce-use-pnpm is pending" in sandbox.run("count").stdout
    assert "It fires on the call that it was learned from." in sandbox.run("digest").stdout
    sandbox.store_session(shop, ran("npm ci"), offered=[entry])
    states = work(sandbox, "count")
    assert (states["use-pnpm"].status, states["enforce-use-pnpm"].pending) == (
        "provisional",
        ["hook"],
    )
    sandbox.run("library", "decline", "enforce-use-pnpm")
    sandbox.store_session(shop, ran("npm i"), offered=[entry])
    assert [name for name in work(sandbox, "count") if "pnpm" in name] == [
        "enforce-use-pnpm",
        "use-pnpm",
    ]


def repeat(sandbox, shop, entry):
    key = sandbox.store_session(
        shop, [typed("go"), typed("shorter!", id=(said := uuid.uuid4().hex))], offered=[entry]
    )
    with sandbox.app() as app:
        app.redirects.save(Redirect(said, key, "", time.time() + 1, lesson=entry))


def test_a_lesson_in_words_that_is_ignored_stays_and_the_digest_says_what_to_do(sandbox, shop):
    entry = sandbox.create(shop, "brief", "When replying, be brief.")["id"]
    for _ in range(2):
        repeat(sandbox, shop, entry)
    assert work(sandbox, "count")["brief"].live
    assert "the lesson brief is not working" in sandbox.run("digest").stdout
    sandbox.run("library", "pin", "brief")
    assert "not working" not in sandbox.run("digest").stdout


@pytest.mark.parametrize(("choice", "pending"), [("pin", None), ("fragment", "prompt")])
def test_a_lesson_in_words_that_strict_retires_is_not_dropped_in_silence(
    sandbox, shop, choice, pending
):
    sandbox.run("config", "set", "providers.keep-policy", "strict")
    entry = sandbox.create(
        shop, "brief", "When replying, be brief.", "## Laws\n- Skip the summary.\n"
    )["id"]
    for _ in range(2):
        repeat(sandbox, shop, entry)
    assert work(sandbox, "count")["brief"].status == "retired"
    digest = sandbox.run("digest").stdout
    assert "the lesson brief is not working" in digest
    assert f"`rematch library {choice} brief`" in digest
    sandbox.run("library", choice, "brief")
    sandbox.run("count")
    assert (sandbox.entries()["brief"]["status"], sandbox.entries()["brief"]["pending"]) == (
        "provisional",
        pending,
    )
    assert ("+- Skip the summary." in sandbox.run("digest").stdout) == bool(pending)


def test_a_lesson_in_words_is_reworded_once_with_one_retry_for_lint(sandbox, shop, model):
    entry = sandbox.create(
        shop, "brief", "When replying, be brief.", "## Laws\n- Skip the summary.\n"
    )["id"]
    sandbox.run(
        "config",
        "set",
        "model",
        json.dumps({"runner": "endpoint", "url": f"{model.url}/v1", "name": "lab"}),
    )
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


@pytest.mark.parametrize("before", [{"before": {"command": "^git commit"}}, {}])
def test_a_repeated_omission_gets_a_require_hook_with_a_receipt(sandbox, before):
    repo = sandbox.repo("checked")
    omission = {"after": {"tool": "edit"}, "expect": {"command": "^make check"}} | before
    lesson = sandbox.create(repo, "check", "Run the checks.", omission=omission)
    records = [typed("go"), edit("a.py"), shell("git commit"), TurnEnd()]
    sandbox.store_session(repo, records, offered=[lesson["id"]])
    hook = work(sandbox, "count")["enforce-check"]
    with sandbox.app() as app:
        report = app.library.report(hook)
    assert hook.pending == ["hook"]
    assert report.hook["settings"] == omission | {"message": "Run the checks."}
    assert "It fires on the call that it was learned from." in report.receipt
