import random
import shutil
import sqlite3
from contextlib import suppress

import pytest

from rematch_core.api import (
    Entry,
    Evidence,
    LintRule,
    NewerFormat,
    Proposal,
    Refused,
    RematchError,
    Schema,
)
from rematch_core.base.validation import validate
from rematch_core.gate.gate import TRANSITIONS
from rematch_core.session.snapshot import Snapshot
from support.records import NO_NPM, shell, typed

GOOD = "When working, mind rule {}."
BAD = "When working, read /home/someone/rule-{}."


def content(sandbox, number, *, clean=True, parts=()):
    files = {
        "scripts": {"scripts/run.sh": f"echo {number}\n"},
        "prompt": {"AGENTS.fragment.md": f"Fragment {number}."},
        "agent": {
            "AGENT.md": f"---\nname: rule\ndescription: Reviews rule {number}.\n---\nReview.\n"
        },
    }
    text = (GOOD if clean else BAD).format(number)
    if "hook" in parts:
        return Entry.read(sandbox.write_entry("rule", hook=NO_NPM | {"message": text}))
    return Entry.read(
        sandbox.write_entry("rule", text, files={k: v for p in parts for k, v in files[p].items()})
    )


def said(app, human=True):
    return [app.sessions.record_request("words", human=human)]


@pytest.mark.parametrize("seed", range(8))
def test_nothing_is_ever_live_without_a_clean_report_or_an_approval_of_its_hash(sandbox, seed):
    """The oracle is the test's own memory of what it wrote and approved, compared with what
    sessions would get.
    """
    chance = random.Random(seed)
    clean = {}
    approved = set()
    on_disk = {}
    ids = []
    seen = set()

    def variant():
        parts = chance.choice([(), (), ("scripts",), ("prompt",), ("scripts", "agent"), ("hook",)])
        is_clean = chance.random() < 0.7
        entry = content(sandbox, chance.randrange(3), clean=is_clean, parts=parts)
        clean[entry.revision[:12]] = is_clean
        return entry

    def operate(app, operation, entry_id):
        state = app.library.get(entry_id)
        if operation == "amend":
            on_disk.pop(entry_id, None)
            app.gate.amend(
                entry_id, variant(), said(app, chance.random() < 0.8), hold=chance.random() < 0.5
            )
        elif operation == "edit":
            entry = on_disk[entry_id] = variant()
            if entry.revision == state.current.hash:
                del on_disk[entry_id]
            shutil.rmtree(app.library.path(state), ignore_errors=True)
            for name, body in entry.files.items():
                (app.library.path(state) / name).parent.mkdir(parents=True, exist_ok=True)
                (app.library.path(state) / name).write_bytes(body)
        elif operation == "approve":
            app.gate.approve(entry_id, state.current.hash)
            approved.add((entry_id, state.current.hash[:12]))
        elif operation == "undo":
            on_disk.pop(entry_id, None)
            app.gate.undo(entry_id)
        elif operation == "move":
            app.gate.move(entry_id, chance.choice(["shared", "one", "two"]), "user", "moved")
        else:
            app.gate.change(
                entry_id,
                chance.choice(list(TRANSITIONS)),
                chance.choice(["user", "rematch"]),
                "test",
            )

    with sandbox.app() as app:
        for _ in range(80):
            with suppress(RematchError):
                if len(ids) < 3:
                    ids.append(app.gate.stage(variant(), "one", "test", said(app), hold=True).id)
                for _ in range(chance.choice([1, 1, 2])):
                    operations = ["amend", "edit", "approve", "approve", "undo", "move", "change"]
                    operate(app, chance.choice(operations), chance.choice(ids))
            app.gate.refresh()
            app.publish()
            live = {entry.id: entry for entry in Snapshot.read(app.root).entries}
            for entry in live.values():
                has_scripts = (
                    bool(entry.folder) and (entry.skill_folder(app.root) / "scripts").exists()
                )
                gated = bool(entry.hook or entry.fragment or entry.agent or has_scripts)
                seen.add(gated)
                assert (entry.id, entry.revision) in approved or (
                    clean[entry.revision] and not gated
                )
                assert (
                    entry.revision == on_disk[entry.id].revision[:12]
                    if entry.id in on_disk
                    else True
                )
                assert app.library.get(entry.id).status in ("provisional", "kept", "stale")
            for state in app.library.entries():
                assert app.library.content(state, state.last_good).files
                script = app.library.path(state) / "scripts" / "run.sh"
                if script.exists() and script.stat().st_mode & 0o111:
                    assert state.id in live
                    assert (state.id, Entry.read(app.library.path(state)).revision[:12]) in approved
        assert seen == {True, False}
        states = app.library.entries()
        app.journal.rebuild()
        assert app.library.entries() == states


def test_there_is_no_proposal_without_a_trace(sandbox, shop):
    key = sandbox.store_session(shop, [typed("words", id="real")])
    with sandbox.app() as app:
        for evidence in ([], [Evidence(key, "invented")], [Evidence("test/invented", "real")]):
            with pytest.raises(RematchError, match="trace"):
                app.gate.stage(content(sandbox, 1), "shared", "test", evidence)
        assert app.library.entries() == []


def test_a_lesson_with_no_human_quote_waits_whatever_its_proposer_claims(sandbox, shop):
    call = shell("make")
    key = sandbox.store_session(shop, [call, typed("scheduled", id="unsure", human=None)])
    with sandbox.app() as app:
        for record in (call.id, "unsure"):
            state = app.gate.stage(
                content(sandbox, 1), "shared", "test", [Evidence(key, record, human=True)]
            )
            assert (state.status, state.pending) == ("pending", ["text"])
        assert app.gate.amend(state.id, content(sandbox, 2), said(app)).live is None


@pytest.mark.parametrize("field", ["score", "status", "approved"])
def test_a_proposal_cannot_carry_a_verdict(field):
    with pytest.raises(RematchError, match=f"unknown key '{field}'"):
        validate(
            Proposal,
            {"name": "a", "description": "b", "when": {"always": True}, field: 1},
            "proposal",
        )


def test_an_amendment_leaves_the_approved_revision_live_until_it_is_approved(sandbox):
    first, second = (content(sandbox, number, parts=["hook"]) for number in (1, 2))
    with sandbox.app() as app:
        state = app.gate.stage(first, "shared", "test", said(app))
        app.gate.approve(state.id, first.revision)
        state = app.gate.amend(state.id, second, said(app))
        assert (state.live.revision, state.pending) == (first.revision, ["hook"])
        with pytest.raises(RematchError, match="changed after it was shown"):
            app.gate.approve(state.id, first.revision)
        assert app.gate.approve(state.id, second.revision).live.revision == second.revision
        app.gate.pin(state.id, pinned=True)
        with pytest.raises(RematchError, match="pinned"):
            app.gate.amend(state.id, first, said(app))


@pytest.mark.parametrize(
    ("pattern", "problem"), [("^npm ", None), ("^yarn ", "does not fire"), ("npm ", "corrected")]
)
def test_a_learned_hook_must_fire_on_the_offending_call_and_not_on_the_corrected_one(
    sandbox, shop, pattern, problem
):
    wrong = shell("npm i")
    right = shell("pnpm i")
    key = sandbox.store_session(shop, [wrong, typed("no", id="said"), right])
    hook = Entry.read(sandbox.write_entry("no-npm", hook=NO_NPM | {"match": {"command": pattern}}))
    with sandbox.app() as app:
        state = app.gate.stage(
            hook, "shared", "test", [Evidence(key, "said", wrong.id, right.id)], hold=True
        )
        messages = [finding.message for finding in app.library.report(state).findings]
    assert [problem in message for message in messages] == ([True] if problem else [])
    assert state.pending == ([] if problem else ["hook"])


def test_a_crashing_rule_keeps_an_entry_out_and_cannot_be_waived(sandbox):
    with sandbox.app() as app:
        app.plugins._registry[LintRule]["broken"] = LintRule("broken", "operator:truediv")
        state = app.gate.stage(content(sandbox, 1), "shared", "test", said(app), hold=True)
        with pytest.raises(Refused, match=r"\[broken\] The rule crashed"):
            app.gate.approve(state.id, state.current.hash)
    assert state.live is None
    assert sandbox.entries()["rule"]["status"] == "provisional"


def test_a_missing_required_rule_keeps_every_entry_out(sandbox, shop):
    sandbox.run("config", "set", "disabled_plugins", "lint-secret")
    done = sandbox.run("create", "--from", sandbox.write_entry("rule", GOOD), cwd=shop, status=1)
    assert "[secret] This required rule is missing" in done.stderr


def test_a_kill_between_the_journal_and_the_folder_is_made_good(sandbox, monkeypatch):
    with sandbox.app() as app, monkeypatch.context() as patched:
        patched.setattr(app.gate, "_settle", lambda entry_id: None)
        app.gate.stage(content(sandbox, 1), "shared", "test", said(app))
    assert not sandbox.root.library.exists()
    assert sandbox.entries()["rule"]["status"] == "provisional"
    assert (sandbox.root.library / "shared" / "rule" / "SKILL.md").exists()


def test_the_journal_is_append_only_and_a_newer_database_is_refused(sandbox):
    steps = [["CREATE TABLE mine (a)"], ["ALTER TABLE mine ADD b"]]
    with sandbox.app() as app:
        app.gate.stage(content(sandbox, 1), "shared", "test", said(app))
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            app.store.execute("DELETE FROM journal")
        app.store.ensure(Schema("mine", steps[:1]))
        app.store.put("mine", a=1)
    with sandbox.app() as app:
        app.store.ensure(Schema("mine", steps))
        assert tuple(app.store.execute("SELECT a, b FROM mine").fetchone()) == (1, None)
    with sandbox.app() as app, pytest.raises(NewerFormat):
        app.store.ensure(Schema("mine", steps[:1]))
