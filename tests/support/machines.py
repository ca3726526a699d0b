"""Several roots in one sandbox, each with a clock of its own, that share a bare repository."""

import json
import time
from contextlib import contextmanager
from unittest.mock import patch

from rematch_core.api import App, Ballot, Entry, Root, forget, pseudonym
from rematch_plugins.sharing.profile import sync as syncing

_REAL_TIME = time.time


def bare_remote(sandbox, name="profile.git"):
    sandbox.git(sandbox.folder, "init", "-q", "--bare", name)
    return sandbox.folder / name


def everything_in(sandbox, remote):
    """Every commit, path and file that the remote has ever been sent."""
    return sandbox.git(remote, "log", "--all", "-p", "--format=fuller")


def lesson(words, name="rule", *, files=None, **spec):
    skill = f"---\nname: {name}\ndescription: When working, mind {words}.\n---\n"
    texts = {
        "SKILL.md": skill,
        "entry.json": json.dumps({"kind": "skill", "when": {"always": True}} | spec),
    }
    return Entry(name, {path: text.encode() for path, text in (texts | (files or {})).items()})


class Machine:
    def __init__(self, sandbox, name, skew=0):
        self.root = Root(sandbox.folder / name)
        self.skew = skew
        self.warnings = sandbox.warnings

    @contextmanager
    def app(self):
        with (
            patch("time.time", lambda: _REAL_TIME() + self.skew),
            App(self.root, self.warnings.append) as app,
        ):
            yield app

    def join(self, remote, *, create=False):
        with self.app() as app:
            return syncing.join(app, str(remote), create=create, dry_run=False)

    def sync(self):
        with self.app() as app:
            return syncing.sync(app)

    def stage(self, entry, branch="shared", *, human=True, origin="test"):
        with self.app() as app:
            said = app.sessions.record_request("my private words", branch, human=human)
            return app.gate.stage(entry, branch, origin, [said], hold=True)

    def amend(self, entry_id, entry, actor="user"):
        with self.app() as app:
            return app.gate.amend(
                entry_id, entry, [app.sessions.record_request("again")], actor=actor, hold=True
            )

    def gate(self, method, *arguments, **keywords):
        with self.app() as app:
            return getattr(app.gate, method)(*arguments, **keywords)

    def vote(self, entry_id, session, vote="clean"):
        with self.app() as app:
            return app.votes.cast(entry_id, Ballot(session, session, vote, time.time()), "test")

    def forget(self, sessions=(), branch=""):
        with self.app() as app:
            return forget(app, list(filter(None, map(app.sessions.get, sessions))), branch)

    def get(self, entry_id):
        with self.app() as app:
            return app.journal.state(entry_id)

    def counts(self, entry_id):
        with self.app() as app:
            return dict(app.votes.counts(app.library.get(entry_id)))

    def journal(self):
        with self.app() as app:
            return list(app.journal.rows())

    def view(self):
        """All that the machines must agree on.

        It also checks that the library's folders say the same.
        """
        with self.app() as app:
            states = app.library.entries()
            on_disk = {
                path: Entry.read(path).revision for path in self.root.library.glob("*/[!.]*")
            }
            assert on_disk == {app.library.path(state): state.current.hash for state in states}
            return {
                state.id: (
                    *(
                        state.branch,
                        state.name,
                        state.current.hash,
                        state.standing,
                        state.pinned,
                        state.since,
                    ),
                    [(pseudonym(ballot.voter), ballot.vote) for ballot in app.votes.of(state)],
                )
                for state in states
            }
