"""The profile between two machines, with real git."""

import shutil
import time
from contextlib import suppress

import pytest

from rematch_core.api import (
    Ballot,
    Evidence,
    RematchError,
    Run,
    changed_last,
    find_project,
    run_phases,
)
from rematch_core.session.snapshot import Snapshot
from rematch_plugins.sharing.lake.export import export_lake
from rematch_plugins.sharing.outbound import Outbound
from rematch_plugins.sharing.profile import commands
from rematch_plugins.sharing.profile import sync as sync_restoring
from rematch_plugins.sharing.profile import sync as syncing
from support.lakes import contents
from support.machines import Machine, bare_remote, everything_in, lesson
from support.places import posix_only
from support.records import NO_NPM, PNPM, ran, typed
from support.sharing import stage

YEAR = 365 * 86400
SHOP = "shop-0123abcd"


@pytest.fixture
def remote(sandbox):
    return bare_remote(sandbox)


@pytest.fixture
def pair(sandbox, remote):
    first = Machine(sandbox, "first")
    second = Machine(sandbox, "second")
    first.root = sandbox.root
    first.join(remote, create=True)
    second.join(remote)
    return first, second


def sync(*machines):
    for machine in machines:
        machine.sync()


def shared(first, second, entry, branch="shared"):
    state = first.stage(entry, branch)
    sync(first, second)
    return state


def test_a_second_machine_gets_the_lesson_with_its_counters_and_is_asked_about_the_hook(
    sandbox, shop, remote
):
    skill = stage(sandbox, shop, **PNPM)
    stage(sandbox, shop, "no-npm", "", hook=NO_NPM)
    sessions = [
        sandbox.store_session(shop, [typed("my very prompt"), *ran("pnpm i")], offered=[skill.id])
        for _ in "1234"
    ]
    assert "sent 7 changes" in sandbox.run("profile", "init", remote.name, cwd=remote.parent).stdout
    sandbox.env["REMATCH_HOME"] = str(sandbox.folder / "laptop")
    assert "use-pnpm is kept" in sandbox.run("profile", "adopt", remote).stdout
    entries = sandbox.entries()
    assert (entries["use-pnpm"]["status"], entries["use-pnpm"]["counters"]["clean"]) == ("kept", 4)
    assert (entries["no-npm"]["status"], entries["no-npm"]["pending"]) == ("pending", "hook")
    assert sandbox.json("why", "use-pnpm")["counters"]["clean"] == 4
    status = sandbox.json("profile", "status")
    assert (status["remote"], status["unsent"], status["last_error"]) == (str(remote), 0, None)
    sent = everything_in(sandbox, remote)
    private = [
        "my very prompt",
        str(sandbox.folder),
        "approv",
        *(key.partition("/")[2] for key in sessions),
    ]
    assert "use pnpm, never npm" in sent
    assert [text for text in private if text in sent] == []


@posix_only
def test_whatever_needs_approval_waits_again_on_the_other_machine(pair):
    first, second = pair
    agent = "---\nname: rule\ndescription: Reviews.\n---\nReview.\n"
    parts = {"scripts/run.sh": "echo\n", "AGENT.md": agent, "AGENTS.fragment.md": "Be brief."}
    states = [
        first.stage(lesson("parts", files=parts)),
        first.stage(lesson("no quote"), human=False),
        first.stage(lesson("https://example.com/waived")),
    ]
    for state in states:
        assert first.gate("approve", state.id, state.current.hash).live
    sync(first, second)
    assert [second.get(state.id).pending for state in states] == [
        ["scripts", "agent", "prompt"],
        ["text"],
        ["text"],
    ]
    offered = Snapshot.read(second.root).entries
    assert [(entry.id, entry.fragment, entry.agent) for entry in offered] == [
        (states[0].id, "", {})
    ]
    assert not (second.root.library / "shared/rule/scripts/run.sh").stat().st_mode & 0o111


def test_an_approval_here_does_not_follow_a_move_made_elsewhere(pair):
    first, second = pair
    state = shared(first, second, lesson("hook", kind="hook", hook=NO_NPM), SHOP)
    first.gate("move", state.id, "shared", "user", "moved")
    second.gate("approve", state.id, state.current.hash)
    sync(first, second)
    assert (second.get(state.id).branch, second.get(state.id).pending) == ("shared", ["hook"])


def test_private_text_stays_behind_and_its_entry_leaves_once_it_is_mended(
    sandbox, pair, remote, capsys
):
    first, second = pair
    state = first.stage(lesson("/home/someone/client-x"))
    first.gate("approve", state.id, state.current.hash)
    with first.app() as app:
        commands.sync(app)
    assert "rule stays on this machine: SKILL.md:3: [task-path]" in capsys.readouterr().out
    first.amend(state.id, lesson("client-y"))
    first.amend(state.id, lesson("clients", ext={"notes": "client-z"}))
    sync(first, second)
    assert "client-" not in everything_in(sandbox, remote)
    assert (second.get(state.id).status, len(second.get(state.id).evidence)) == ("provisional", 3)
    # The second machine knows this revision by another hash, as `ext` stayed behind.
    second.amend(state.id, lesson("customers"))
    sync(second, first)
    assert first.view() == second.view()
    assert first.get(state.id).overtaken == second.get(state.id).overtaken == []


def test_a_work_machine_takes_in_but_sends_only_what_the_user_cleared(sandbox, pair, remote):
    home, work = pair
    with work.app() as app:
        app.save_settings({"context": "work"})
    cleared, other = (
        work.stage(lesson(name, name), "acme-0123abcd") for name in ("tidiness", "takeovers")
    )
    work.vote(cleared.id, "test/1")
    from_home = home.stage(lesson("home"))
    home.sync()
    before = everything_in(sandbox, remote)
    assert "work machine" in work.sync().outgoing.closed
    with work.app() as app:
        commands.leave(app)
    with pytest.raises(RematchError, match="work machine"):
        work.join(empty := bare_remote(sandbox, "empty.git"), create=True)
    assert (everything_in(sandbox, empty), bool(work.join(remote).outgoing)) == ("", False)
    assert work.get(from_home.id).status == "provisional"
    with work.app() as app:
        app.save_settings({"context": "work", "allow_export": True})
    assert len(work.sync().outgoing.withheld) == 2
    assert everything_in(sandbox, remote) == before
    with work.app() as app:
        outbound = Outbound(app)
        outbound.clear(cleared, cleared.current.hash, outbound.candidate(cleared))
    sync(work, home)
    assert (home.get(cleared.id).branch, home.counts(cleared.id), home.get(other.id)) == (
        "shared",
        {},
        None,
    )
    assert [word for word in ("acme", "takeovers") if word in everything_in(sandbox, remote)] == []


def test_the_revision_that_loses_can_be_restored_on_either_machine(pair, capsys):
    first, second = pair
    state = shared(first, second, lesson("one"))
    lost = first.amend(state.id, lesson("two"))
    won = second.amend(state.id, lesson("three"))
    sync(first, second, first)
    assert (first.get(state.id).current.hash, first.get(state.id).overtaken) == (
        won.current.hash,
        [lost.current.hash],
    )
    assert any("changed on two machines" in item.text for item in Snapshot.read(first.root).digest)
    with second.app() as app:
        sync_restoring.restore(app, "rule", yes=True)
    assert "+description: When working, mind two." in capsys.readouterr().out
    sync(second, first)
    assert (first.get(state.id).live.revision, first.get(state.id).overtaken) == (
        lost.current.hash,
        [],
    )


def test_a_change_made_after_seeing_another_wins_whatever_the_clocks_say(pair):
    first, second = pair
    first.skew = YEAR
    second.skew = -YEAR
    state = shared(first, second, lesson("one"))
    later = second.amend(state.id, lesson("two"))
    first.gate("change", state.id, "disable", "user", "disabled")
    first.gate("change", state.id, "revive", "user", "test")
    sync(first, second)
    second.vote(state.id, "test/1")
    sync(second, first)
    assert (first.get(state.id).current.hash, first.get(state.id).overtaken) == (
        later.current.hash,
        [],
    )
    assert first.counts(state.id) == {"clean": 1}


def test_rematch_on_one_machine_does_not_overrule_the_user_on_another(pair):
    first, second = pair
    declined = first.stage(lesson("one", "declined"))
    pinned = shared(first, second, lesson("two", "pinned"))
    first.gate("change", declined.id, "retire", "user", "declined")
    first.gate("pin", pinned.id, pinned=True)
    second.gate("change", declined.id, "keep", "rematch", "4 clean sessions")
    second.amend(pinned.id, lesson("three"), "rematch")
    second.gate("change", pinned.id, "fail", "rematch", "2 sessions with harm")
    sync(first, second)
    assert (second.get(declined.id).status, second.get(pinned.id).status) == (
        "retired",
        "provisional",
    )
    assert second.get(pinned.id).current.hash == pinned.current.hash


def test_two_machines_may_stage_one_name(pair):
    first, second = pair
    older = first.stage(lesson("one"))
    newer = second.stage(lesson("two"))
    stray = second.root.library / "shared" / "notes"
    stray.mkdir()
    (stray / "mine.txt").write_text("mine")
    first.stage(lesson("three", "notes"))
    sync(first, second, first)
    (aside,) = stray.parent.glob("notes.set-aside-*")
    assert ((aside / "mine.txt").read_text(), str(aside) in second.warnings[0]) == ("mine", True)
    shutil.rmtree(aside)
    assert first.view() == second.view()
    assert (second.get(older.id).name, second.get(newer.id).name) == (
        "rule",
        f"rule-{newer.id[:6]}",
    )


def count(machine):
    with machine.app() as app:
        return run_phases(app, ["count"], Run()).tally["votes"]


def copy_session(key, source, target):
    shutil.copytree(source.root.traces / key, target.root.traces / key)
    with target.app() as app:
        return app.sessions.index(key)


def test_a_session_that_both_machines_have_votes_once_and_their_votes_add_up(sandbox, shop, pair):
    first, second = pair
    state = shared(first, second, lesson("pnpm", **PNPM), find_project(str(shop)).branch)
    keys = [sandbox.store_session(shop, ran("pnpm i"), offered=[state.id]) for _ in range(3)]
    for key in keys[:2]:
        copy_session(key, first, second)
    assert (count(second), count(first)) == (2, 3)
    sync(first, second, first)
    copy_session(keys[2], first, second)
    assert count(second) == 0
    assert first.counts(state.id) == second.counts(state.id) == {"clean": 3}
    second.vote(state.id, keys[0], "unmeasured")
    second.vote(state.id, keys[2], "unmeasured")
    second.vote(state.id, "test/fourth")
    assert not second.vote(state.id, state.born_from[0])
    sync(second, first)
    assert first.counts(state.id) == second.counts(state.id) == {"clean": 4}
    assert first.get(state.id).status == "kept"


def test_what_is_forgotten_goes_everywhere_and_does_not_come_back(sandbox, shop, pair, remote):
    first, second = pair
    first.skew = -YEAR
    key = sandbox.store_session(shop, [typed("words to forget", id="said")])
    copy_session(key, first, second)
    known = first.gate(
        "stage", lesson("zebras", "zebras"), "shared", "test", [Evidence(key, "said")]
    )
    survivor = first.gate("stage", lesson("survivors"), "shared", "test", [Evidence(key, "said")])
    sync(first, second)
    second.gate("add_evidence", survivor.id, second.stage(lesson("other")).evidence)
    sync(second, first)
    with second.app() as app:
        export_lake(app, lake := sandbox.folder / "lake", traces=True)
    assert "zebras" in str(contents(lake))
    first.forget([key])
    second.amend(known.id, lesson("zebras again"))
    unknown = second.gate("stage", lesson("zebras too"), "shared", "test", [Evidence(key, "said")])
    shutil.copytree(second.root.traces / key, sandbox.folder / "kept" / "traces" / key)
    sync(first, second, first)
    late = Machine(sandbox, "late")
    late.join(remote)
    for machine in (first, second, late):
        assert (machine.get(known.id), machine.get(unknown.id), machine.get(survivor.id).name) == (
            None,
            None,
            "rule",
        )
        assert copy_session(key, Machine(sandbox, "kept"), machine) is None
        files = [path for path in machine.root.path.rglob("*") if path.is_file()]
        assert [
            path
            for path in files
            if b"zebras" in path.read_bytes() or b"to forget" in path.read_bytes()
        ] == []
    assert [
        text for text in contents(lake).values() if "zebras" in text or "to forget" in text
    ] == []
    assert known.id not in sandbox.git(remote, "ls-tree", "-r", "HEAD")


def test_a_forgotten_branch_loses_its_old_entries_but_can_learn_again(pair):
    first, second = pair
    old = second.stage(lesson("old"), SHOP)
    first.skew = YEAR
    first.forget(branch=SHOP)
    sync(first, second)
    new = second.stage(lesson("new"), SHOP)
    sync(second, first)
    assert list(first.view()) == list(second.view()) == [new.id]
    assert second.get(old.id) is None


def test_built_ins_stay_on_their_machine_and_a_full_budget_refuses_nothing(pair):
    first, second = pair
    built_in = first.stage(
        lesson("hook", kind="hook", hook=NO_NPM), origin="built-in:stuck-detector"
    )
    large = [
        m.stage(lesson(n, n, files={"AGENTS.fragment.md": f"{n} " * 1200}))
        for m, n in ((first, "one"), (second, "two"))
    ]
    sync(first, second)
    assert second.get(built_in.id) is None
    assert [second.get(state.id).status for state in large] == ["provisional"] * 2


def test_a_sync_with_no_news_and_a_dry_run_change_nothing(sandbox, pair, remote):
    first, second = pair
    state = first.stage(lesson("one"))
    with first.app() as app:
        app.votes.cast(state.id, Ballot("test/1", "test/1", "clean", time.time()), "test")
        assert len(syncing.sync(app, dry_run=True).outgoing.rows) == 2
    assert second.sync().received == 0
    first.sync()
    with second.app() as app:
        assert (syncing.sync(app, dry_run=True).received, app.library.entries()) == (2, [])
    before = everything_in(sandbox, remote)
    (second.root.run / "profile-clone-killed" / "objects").mkdir(parents=True)
    sync(second, first, second)
    assert everything_in(sandbox, remote) == before
    assert list(second.root.run.glob("profile-clone-*")) == []


def test_a_refused_push_and_an_absent_remote_lose_nothing(sandbox, pair, remote):
    first, second = pair
    state = first.stage(lesson("one"))
    hook = remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    sandbox.program("refuse", "echo over quota; exit 1").rename(hook)
    with pytest.raises(RematchError, match=r"(?s)refused the push.*over quota"):
        first.sync()
    shutil.rmtree(remote)
    with pytest.raises(RematchError, match="Could not reach"):
        first.sync()
    first.skew = 2 * 86400
    with first.app() as app:
        assert any(
            "The latest sync failed: Could not reach" in item.text
            for item in app.sections("digest")
        )
    bare_remote(sandbox)
    with pytest.raises(RematchError, match="no longer has the branch"):
        first.sync()
    first.join(remote, create=True)
    second.sync()
    assert second.get(state.id).status == "provisional"


def test_a_change_that_was_rolled_back_is_not_sent_and_a_trimmed_session_keeps_its_vote(
    sandbox, shop, pair
):
    first, second = pair
    state = shared(first, second, lesson("tests"))
    key = sandbox.store_session(shop, ran("ls"))
    first.vote(state.id, key)
    with first.app() as app:
        app.sessions.trim([app.sessions.get(key)])
        with suppress(KeyError), app.store.transaction():
            app.gate.amend(state.id, lesson("a half-made change"), state.evidence)
            raise KeyError
    sync(first, second)
    assert first.view() == second.view()
    assert (second.get(state.id).current.hash, second.counts(state.id)["clean"]) == (
        state.current.hash,
        1,
    )


def test_a_copied_root_is_one_more_machine(sandbox, pair):
    first, _ = pair
    state = first.stage(lesson("one"))
    twin = Machine(sandbox, "twin")
    shutil.copytree(first.root.path, twin.root.path)
    first.vote(state.id, "test/1")
    twin.vote(state.id, "test/2")
    sync(first, twin, first)
    assert first.view() == twin.view()
    assert twin.counts(state.id) == {"clean": 2}


HOUR = 3600


def restart(machine, entry_id):
    machine.gate("change", entry_id, "disable", "user", "disabled")
    machine.gate("change", entry_id, "revive", "user", "test")


def vote_on_session_from(machine, entry_id, began):
    with machine.app() as app:
        app.votes.cast(entry_id, Ballot(f"test/{began}", f"test/{began}", "clean", began), "test")


def test_a_vote_cast_before_the_news_of_a_fast_clocks_restart_still_counts(pair):
    first, second = pair
    state = shared(first, second, lesson("one"))
    vote_on_session_from(second, state.id, time.time() - HOUR)
    first.skew = 24 * HOUR
    restart(first, state.id)
    first.skew += HOUR
    first.stage(lesson("two", "other"))
    second.skew = HOUR / 2
    second.vote(state.id, "test/after")
    second.skew = HOUR
    sync(first, second, first)
    assert first.counts(state.id) == second.counts(state.id) == {"clean": 1}


def test_a_session_after_a_fast_clocks_restart_counts_however_late_it_is_counted(pair):
    first, second = pair
    state = shared(first, second, lesson("one"))
    first.skew = HOUR
    restart(first, state.id)
    sync(first, second)
    vote_on_session_from(second, state.id, time.time() - HOUR)
    assert second.counts(state.id) == {}
    second.skew = 24 * HOUR
    vote_on_session_from(second, state.id, time.time() + 60)
    sync(second, first)
    assert first.counts(state.id) == second.counts(state.id) == {"clean": 1}


def test_a_restart_after_a_fast_clocks_vote_loses_none_of_this_machines(pair):
    first, second = pair
    state = shared(first, second, lesson("one"))
    first.skew = HOUR
    first.vote(state.id, "test/old")
    sync(first, second)
    restart(second, state.id)
    second.skew = 24 * HOUR
    vote_on_session_from(second, state.id, time.time() + 60)
    assert second.counts(state.id) == {"clean": 1}


def test_a_bare_undo_never_takes_another_machines_action(pair):
    first, second = pair
    ours = shared(first, second, lesson("the tests", "ours"))
    theirs = shared(second, first, lesson("the lockfile", "theirs"))
    with first.app() as app:
        assert changed_last(app) == ours.id
    second.gate("change", ours.id, "disable", "user", "test")
    sync(second, first)
    with first.app() as app:
        assert changed_last(app) == ""
    assert first.get(theirs.id).live
