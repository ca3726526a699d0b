"""Which branches are one project, and which repository each was seen in. The journal holds both."""

import math
import os
from functools import lru_cache
from pathlib import PurePath

from rematch_core.base.project import (
    Names,
    Project,
    branch_label,
    find_project,
    folder_branch,
    is_home,
    is_repository,
)
from rematch_core.entries.state import Actor
from rematch_core.store.database import Store
from rematch_core.store.journal import Journal
from rematch_core.traces.files import OWN_HARNESS
from rematch_core.traces.summary import Session

_JOINED = "joined"
_LOCATED = "located"


class Projects:
    """Which branch of the library each folder and session belongs to."""

    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal
        self._names = Names()
        self._read_to = 0

    @property
    def names(self) -> Names:
        head = self._journal.head
        if head < self._read_to:  # a transaction was rolled back
            self._names = Names()
            self._read_to = 0
        if head > self._read_to:
            wanted = "entry = '' AND event IN (?, ?) AND seq > ? AND seq <= ?"
            for row in self._journal.select(wanted, _JOINED, _LOCATED, self._read_to, head):
                if row.event == _JOINED:
                    self._names.join(row.data["old"], row.data["into"])
                else:
                    self._names.marks[row.data["mark"]] = row.data["name"]
            self._read_to = head
        return self._names

    def find(self, folder: str) -> Project:
        """The project of a folder, under all the names that it has had."""
        return self.names.resolve(find_project(folder))

    def joined_by(self, branch: str, at: float) -> list[str]:
        """The names that had been joined to `branch` at a time."""
        names = Names()
        for row in self._journal.rows("", _JOINED):
            if row.at <= at:
                names.join(row.data["old"], row.data["into"])
        return names.earlier(branch)

    def first_seen(self, mark: str) -> float:
        """When a repository's mark was noted."""
        rows = self._journal.rows("", _LOCATED)
        return next((row.at for row in rows if row.data["mark"] == mark), math.inf)

    def join(self, old: str, into: str, actor: Actor) -> None:
        """Make two branches one project, and file the sessions of `old` under `into`."""
        with self._store.transaction():
            old = self.names.current(old)
            into = self.names.current(into)
            if old != into:
                self._journal.append("", _JOINED, actor, "one project", {"old": old, "into": into})
                for table in ("sessions", "redirects"):
                    self._store.execute(
                        f"UPDATE {table} SET branch = ? WHERE branch = ?", into, old
                    )

    def locate(self, folder: str) -> Project:
        """Remember the repository in `folder`, to know it again under another name."""
        found = find_project(folder)
        names = self.names
        if found.mark and found.mark not in names.marks:
            name = names.own_name(found)
            # A remote that another clone has left for a new name may be a template to both.
            if found.hosted and branch_label(names.current(name)) != branch_label(name):
                name = ""
            self._journal.append(
                "", _LOCATED, "rematch", "seen", {"mark": found.mark, "name": name}
            )
        return self.find(folder)

    def branch_of(self, session: Session) -> str:
        """Where a session belongs now. Its trace holds the name that its project had then."""
        if session.harness != OWN_HARNESS and self._is_misfiled(session):
            return self.find(session.cwd).branch
        return self.names.current(session.branch)

    def refile(self, session: Session) -> None:
        """Bring a stored session's branch up to date."""
        branch = self.branch_of(session)
        if branch != session.branch:
            with self._store.transaction():
                for table in ("sessions", "redirects"):
                    query = f"UPDATE {table} SET branch = ? WHERE session = ?"
                    self._store.execute(query, branch, session.key)

    def _is_misfiled(self, session: Session) -> bool:
        """Release 0.1.0 filed sessions under a folder above them that is no repository."""
        above = _folders_above(session.cwd).get(session.branch)
        if above is None or session.branch in self.names.marks.values():
            return False
        return is_home(above) or (os.path.isdir(above) and not is_repository(above))


@lru_cache(maxsize=256)
def _folders_above(folder: str) -> dict[str, str]:
    """By the branch that each would name."""
    return {folder_branch(above): above for above in map(str, PurePath(folder).parents)}
