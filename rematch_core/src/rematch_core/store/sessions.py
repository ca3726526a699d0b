"""The index of stored sessions, and which steps have yet to see each one."""

import json
import math
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rematch_core.base.project import SHARED, find_project
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.state import Evidence
from rematch_core.store.database import Store
from rematch_core.store.journal import Journal
from rematch_core.store.projects import Projects
from rematch_core.traces.files import OWN_HARNESS, Traces, append, session_key
from rematch_core.traces.records import End, Input, Start
from rematch_core.traces.summary import COUNTS, Session, summarise

_SWITCHED = "switched"


@dataclass(frozen=True)
class Tombstones:
    """What is not to be stored: forgotten sessions and threads, branches up to a time, and times
    with rematch off.
    """

    names: frozenset[str]
    branches: dict[str, float]
    pauses: Sequence[tuple[float, float]] = ()
    #: Sessions that started up to this time have made room for newer ones. Those that are left can
    #: still grow.
    trimmed: float = 0.0

    def cover(self, session: Session) -> bool:
        by_branch = (
            session.branch in self.branches and session.started <= self.branches[session.branch]
        )
        own = (session.key, session.thread)
        # Another machine's tombstones hold pseudonyms.
        return by_branch or bool(
            self.names and not self.names.isdisjoint([*own, *map(pseudonym, own)])
        )


class Sessions:
    """The index of stored sessions, and which steps have yet to see each one."""

    def __init__(self, store: Store, traces: Traces, journal: Journal, projects: Projects) -> None:
        self._projects = projects
        self._store = store
        self._traces = traces
        self._journal = journal

    @property
    def tombstones(self) -> Tombstones:
        rows = list(self._journal.rows("", "forgot"))
        branches = {row.data["branch"]: row.at for row in rows if row.data["branch"]}
        for branch, at in list(branches.items()):
            branches |= dict.fromkeys(self._projects.joined_by(branch, at), at)
        switches = [row.at for row in self._journal.rows("", _SWITCHED)]
        pauses = list(zip_longest(switches[::2], switches[1::2], fillvalue=math.inf))
        trimmed = max((row.data["until"] for row in self._journal.rows("", "trimmed")), default=0.0)
        return Tombstones(
            frozenset(name for row in rows for name in row.data["names"]), branches, pauses, trimmed
        )

    def note_switch(self, *, enabled: bool) -> None:
        """Journal it if rematch has been switched off or on since the last time."""
        with self._store.transaction():
            was_enabled = self._journal.count(_SWITCHED) % 2 == 0
            if enabled != was_enabled:
                self._journal.append("", _SWITCHED, "user", "on" if enabled else "off", {})

    def get(self, key: str) -> Session | None:
        return next(iter(self._select("session = ?", key)), None)

    def all(self) -> list[Session]:
        """Hosts' sessions, and the traces of what was given to a command."""
        return self._select("1")

    def starting_with(self, prefix: str) -> list[Session]:
        """Sessions whose key, or whose id in its host, starts with `prefix`."""
        return self._select(
            "1 IN (instr(session, ?1), instr(substr(session, length(harness) + 2), ?1))", prefix
        )

    def folders(self) -> list[str]:
        """Every folder that a session began in."""
        return [
            cwd for (cwd,) in self._store.execute("SELECT DISTINCT cwd FROM sessions ORDER BY cwd")
        ]

    def size(self) -> int:
        """The bytes of all traces."""
        return int(self._store.value("SELECT coalesce(sum(size), 0) FROM sessions"))

    def branches(self, *, active_since: float) -> list[str]:
        """The branches that have had a session after this time."""
        query = "SELECT DISTINCT branch FROM sessions WHERE last > ? ORDER BY branch"
        return [branch for (branch,) in self._store.execute(query, active_since)]

    def ends(self) -> list[tuple[str, float]]:
        """The branch and last time of each host's session, oldest first."""
        query = "SELECT branch, last FROM sessions WHERE harness != ? ORDER BY last"
        return [(branch, last) for branch, last in self._store.execute(query, OWN_HARNESS)]

    def labels(self) -> set[str]:
        """Every branch, harness, provider and model that a session names."""
        rows = self._store.execute("SELECT DISTINCT branch, harness, provider, model FROM sessions")
        return {label for row in rows for label in row if label}

    def places(self, keys: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The branch and thread of each of these sessions that is stored."""
        rows = self._store.execute(
            "SELECT session, branch, thread FROM sessions"
            " WHERE session IN (SELECT value FROM json_each(?))",
            json.dumps(list(keys)),
        )
        return {key: (branch, thread) for key, branch, thread in rows}

    def of_thread(self, thread: str) -> list[Session]:
        return self._select("thread = ?", thread)

    def of_branch(self, branch: str) -> list[Session]:
        return self._select("branch = ?", branch)

    def recent(
        self, branch: str | None = None, limit: int = -1, before: float = math.inf
    ) -> list[Session]:
        """Hosts' sessions, newest first."""
        within = "?2 IS NULL" if branch is None else "branch = ?2"
        return self._select(
            f"harness != ?1 AND {within} AND last < ?4 ORDER BY last DESC LIMIT ?3",
            OWN_HARNESS,
            branch,
            limit,
            before,
        )

    def pending(self, step: str) -> list[Session]:
        """Sessions that have grown since `step` was done on them: live ones first, then
        newest first.
        """
        done = "SELECT size FROM progress WHERE progress.session = sessions.session AND step = ?"
        return self._select(
            f"harness != ? AND size IS NOT ({done}) ORDER BY live DESC, last DESC",
            OWN_HARNESS,
            step,
        )

    def mark_done(self, session: Session, step: str) -> None:
        self._store.put("progress", session=session.key, step=step, size=session.size)

    def totals(self) -> dict[str, int]:
        sums = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in COUNTS)
        query = f"SELECT count(*) AS sessions, {sums} FROM sessions WHERE harness != ?"
        return dict(self._store.execute(query, OWN_HARNESS).fetchone())

    def index(self, key: str) -> Session | None:
        """Bring one session's row up to date with its trace.

        None if there is no trace, or it is to be forgotten.
        """
        size = self._traces.size(key)
        known = self.get(key)
        if known and known.size == size:
            return known
        return self.save(summarise(self._traces, key)) if size else None

    def save(self, session: Session) -> Session | None:
        # A fork that names its parent joins the parent's thread.
        parent = self.get(session.thread)
        if parent and parent.key != session.key:
            session.thread = parent.thread
        elif not session.thread:
            session.thread = session.key
        if self.tombstones.cover(session):
            self.erase(session.key)
            return None
        with self._store.transaction():
            if os.path.isdir(session.cwd):
                self._projects.locate(session.cwd)
            session.branch = self._projects.branch_of(session)
            row = vars(session).values()
            self._store.execute(
                f"INSERT OR REPLACE INTO sessions VALUES ({', '.join('?' * len(row))})", *row
            )
            self._store.execute(
                "UPDATE sessions SET thread = ? WHERE thread = ?", session.thread, session.key
            )
        return session

    def erase(self, key: str) -> None:
        self._traces.erase(key)
        # At once: with its row gone first, a kill would leave text that no command could name.
        with self._store.transaction():
            self._store.purge("session", key)

    def trim(self, sessions: Sequence[Session]) -> None:
        """Erase old sessions to make room. What they voted stays."""
        self._journal.append(
            "", "trimmed", "rematch", "no room", {"until": max(s.started for s in sessions)}
        )
        for session in sessions:
            self.erase(session.key)

    def record_request(self, text: str, branch: str = SHARED, *, human: bool = True) -> Evidence:
        """Store what the user gave to a command as a trace of its own, to be the
        evidence for an entry.
        """
        from rematch_core.traces.scrub import Scrubber

        name = os.urandom(8).hex()
        now = time.time()
        cwd = os.getcwd()
        key = session_key(OWN_HARNESS, name)
        scrubber = Scrubber(find_project(cwd))
        records = [
            Start(at=now, cwd=cwd, branch=branch),
            Input(id=name, at=now, text=text, human=human),
            End(at=now),
        ]
        marker = self._store.root.marker(key)
        marker.parent.mkdir(exist_ok=True)
        marker.touch()  # after a kill, the worker indexes it
        append(self._traces.part(key), map(scrubber.clean, records))
        with self._store.transaction():
            self.index(key)
            # The caller's own transaction may yet be rolled back.
            self._store.after_commit[key] = lambda: marker.unlink(missing_ok=True)
        return Evidence(key, name)

    def _select(self, where: str, *values: object) -> list[Session]:
        return [
            Session(*row)
            for row in self._store.execute(f"SELECT * FROM sessions WHERE {where}", *values)
        ]
