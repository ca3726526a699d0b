"""Three machines change the same entries offline. REMATCH_TEST_EXAMPLES=100 runs more histories."""

import itertools
import os
import random
import signal
from contextlib import suppress
from unittest.mock import patch

import pytest

from rematch_core.api import RematchError, pseudonym
from rematch_core.store.database import Store
from rematch_plugins.kit.git import Git
from rematch_plugins.sharing.profile.remote import Clone
from support.machines import Machine, bare_remote, lesson
from support.places import posix_only

EXAMPLES = int(os.environ.get("REMATCH_TEST_EXAMPLES", "2"))
SKEWS = (0, -3 * 365 * 86400, 400 * 86400, 3600)
BRANCHES = ("shared", "shop-0123abcd")


def sync_and_die(machine, chance):
    """A real SIGKILL, after some statement or git command of the sync.

    Returns whether it came before the end.
    """
    owner, method, left = chance.choice(
        [(Git, "raw", chance.randrange(12)), (Store, "execute", chance.randrange(200))]
    )
    if not (child := os.fork()):
        real = getattr(owner, method)
        calls = itertools.count()

        def mortal(*arguments, **keywords):
            result = real(*arguments, **keywords)
            if next(calls) == left:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        try:
            setattr(owner, method, mortal)
            machine.sync()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def sync_but_lose_the_race(machine, rival):
    """The rival pushes between this machine's clone and its push, which git then rejects."""
    real = Clone.push
    pushes = []

    def late(*arguments):
        pushes.append(arguments)
        if len(pushes) == 1:
            rival.sync()
        real(*arguments)

    with patch.object(Clone, "push", late):
        machine.sync()
    assert len(pushes) == 3


class History:
    """Random changes, and the test's own record of what must survive them."""

    def __init__(self, chance):
        self.chance = chance
        self.numbers = itertools.count()
        self.staged = set()
        self.erased = set()
        self.forgotten = set()
        #: For each entry: its revisions that nobody has built on, and its voters.
        self.tips, self.voters = {}, {}

    def text(self):
        return lesson(f"rule {next(self.numbers)}", self.chance.choice(["rule", "other"]))

    def stage(self, machine):
        state = machine.stage(self.text(), self.chance.choice(BRANCHES))
        self.staged.add(state.id)
        self.tips[state.id], self.voters[state.id] = {state.current.hash}, set()

    def change(self, machine):
        chance = self.chance
        with machine.app() as app:
            states = sorted(
                app.library.entries(), key=lambda state: list(self.tips).index(state.id)
            )
        kind = chance.choice(
            ["stage", "amend", "amend", "edit", "vote", "vote", "change", "pin", "move", "forget"]
        )
        if kind == "stage" or not states:
            return self.stage(machine)
        state = chance.choice(states[:3])
        # the gate's refusal of a change that makes no sense on this machine
        with suppress(RematchError):
            getattr(self, f"_{kind}")(machine, state)
        return None

    def _revised(self, old, new):
        self.tips[old.id] = self.tips[old.id] - {old.current.hash} | {new.current.hash}

    def _amend(self, machine, state):
        self._revised(
            state, machine.amend(state.id, self.text(), self.chance.choice(["user", "rematch"]))
        )

    def _edit(self, machine, state):
        (machine.root.library / state.branch / state.name / "SKILL.md").write_bytes(
            self.text().files["SKILL.md"]
        )
        machine.gate("refresh")
        self._revised(state, machine.get(state.id))

    def _vote(self, machine, state):
        for _ in range(3):  # from so few sessions that the machines count the same ones
            session = f"test/{self.chance.randrange(6)}"
            machine.vote(
                state.id, session, self.chance.choice(["clean", "clean", "clean", "recurrence"])
            )
            self.voters[state.id].add(pseudonym(session))

    def _change(self, machine, state):
        action = self.chance.choice(
            ["disable", "enable", "retire", "revive", "keep", "drift", "fail"]
        )
        machine.gate("change", state.id, action, self.chance.choice(["user", "rematch"]), "test")

    def _pin(self, machine, state):
        machine.gate("pin", state.id, pinned=not state.pinned)

    def _move(self, machine, state):
        machine.gate("move", state.id, self.chance.choice(BRANCHES), "user", "moved")

    def _forget(self, machine, state):
        with machine.app() as app:
            sessions = [item.session for item in state.evidence if app.sessions.get(item.session)]
        if sessions and self.chance.random() < 0.5:
            machine.forget(sessions)
            self.forgotten.add(state.id)
            self.erased |= {state.id} if machine.get(state.id) is None else set()


@posix_only
@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_three_machines_converge_with_nothing_lost(sandbox, seed):
    chance = random.Random(seed)
    remote = bare_remote(sandbox)
    history = History(chance)
    machines = [
        Machine(sandbox, name, skew)
        for name, skew in zip("abc", chance.sample(SKEWS, 3), strict=True)
    ]
    for machine in machines:
        history.stage(machine)
        machine.join(remote, create=machine is machines[0])
    for how in chance.sample(["plain", "plain", "race", "kill", "kill", "kill"], 6):
        for _ in range(8):
            history.change(chance.choice(machines))
        machine, rival = chance.sample(machines, 2)
        if how == "race":
            history.stage(machine)
            history.stage(rival)
            sync_but_lose_the_race(machine, rival)
        elif how == "kill" and sync_and_die(machine, chance):
            machine.gate("refresh")
        else:
            machine.sync()

    # Taking in can lead to a verdict or a new name, which has to go round in its turn.
    for _ in range(5):
        outcomes = [machine.sync() for machine in chance.sample(machines, 3)]
        if not any(outcome.outgoing for outcome in outcomes):
            break
    else:
        pytest.fail("the machines never stop sending")

    view = machines[0].view()
    assert [machine.view() for machine in machines[1:]] == [view, view]
    assert history.staged - history.forgotten <= view.keys() <= history.staged - history.erased
    for machine in machines:
        with machine.app() as app:
            states = app.library.entries()
            for state in states:
                assert history.tips[state.id] <= {state.current.hash, *state.overtaken}
                assert all(
                    app.library.content(state, tip).revision == tip
                    for tip in history.tips[state.id]
                )
                voters = [
                    voter
                    for (voter,) in app.store.execute(
                        "SELECT voter FROM votes WHERE entry = ?", state.id
                    )
                ]
                assert sorted(map(pseudonym, voters)) == sorted(history.voters[state.id])
            app.journal.rebuild()
            assert app.library.entries() == states
    # One line of commits, each of which touches only the files of the machine that made it.
    assert sandbox.git(remote, "log", "--all", "--merges") == ""
    for commit in sandbox.git(remote, "log", "--all", "--name-only", "--format=%x00%s").split("\0")[
        1:-1
    ]:
        subject, *paths = filter(None, commit.splitlines())
        assert {path.split("/")[1] for path in paths} == {subject.split()[-1]}
    assert sandbox.warnings == []
