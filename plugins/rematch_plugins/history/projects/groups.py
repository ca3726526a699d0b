"""Deciding which gone folders are one repository. The stronger evidence goes first, and weaker
evidence never joins two projects that each have a remote or a checkout of their own.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from rematch_core.api import branch_label, folder_branch
from rematch_plugins.history.projects.clues import Clues
from rematch_plugins.history.projects.layouts import Layout, is_shared, parts_of, read_layout

#: Names that unrelated projects share, because a language or a framework gives them.
_COMMON_FILE = re.compile(
    r"(?:^|/)(?:\.|(?:index|main|mod|lib|app|page|layout|route|utils?|types|config|globals|schema"
    r"|settings|models|views|urls|conftest|__init__|package|tsconfig|readme|routes|database"
    r"|middleware|application\w*|user|server|style|styles|admin|test_helper|spec_helper)\.[^/]*$)|^[^/]*$"
    r"|components/ui/",
    re.IGNORECASE,
)
_ENOUGH_FILES = 3


@dataclass
class Folder:
    path: str
    branch: str
    sessions: list[Clues] = field(default_factory=list)
    present: bool = False
    #: Its branch is known to be a repository's, and is more than a guess from its path.
    named: bool = False

    @cached_property
    def parts(self) -> list[str]:
        return parts_of(self.path)

    @cached_property
    def layout(self) -> Layout:
        if self.present:
            return Layout()
        return read_layout(self.path)

    @cached_property
    def files(self) -> set[str]:
        return {f for clues in self.sessions for f in clues.files if not _COMMON_FILE.search(f)}

    @cached_property
    def remotes(self) -> list[str]:
        return [remote for clues in self.sessions for remote in clues.remotes]

    def holds(self, files: set[str]) -> set[str]:
        if self.present:
            return {file for file in files if os.path.exists(os.path.join(self.path, file))}
        return files & self.files


class Groups:
    def __init__(self, folders: Sequence[Folder]) -> None:
        self._folders = folders
        self._gone = [folder for folder in folders if not folder.present]
        self._into: dict[str, str] = {}
        self._present = {folder.branch for folder in folders if folder.present and folder.named}
        self._named = {folder.branch for folder in folders if folder.named}
        self._named |= {remote for folder in folders for remote in folder.remotes}
        self._at = _by(folders, lambda folder: ["/".join(folder.parts)])
        self._beside = _by(folders, lambda folder: ["/".join(folder.parts[:-1])])
        self._made = _by(folders, lambda f: [key for c in f.sessions for key in c.made])
        self._listed = _by(folders, lambda f: [key for c in f.sessions for key in c.listed])
        self._called = _by(
            [f for f in folders if not f.layout.family], lambda f: [f.parts[-1].lower()]
        )
        self._families = _by(self._gone, lambda folder: [self._family(folder)])

    def joins(self) -> Iterator[tuple[str, str]]:
        for folder in self._gone:
            self._join_remotes(folder)
        rules = (self._by_remote, self._by_commit, self._by_owner, self._by_family, self._by_name)
        for rule in (*rules, self._by_files, self._by_neighbours, self._by_family):
            for folder in self._gone:
                if self._group(folder.branch) not in self._named:
                    self._place(folder, rule(folder))
        for family, members in self._families.items():
            # With nothing else to go by, they are called after their repository.
            if members[1:] and self._group(members[0].branch) not in self._named:
                self._join(members[0].branch, folder_branch(family))
        return ((old, self._group(old)) for old in self._into)

    def _group(self, branch: str) -> str:
        while branch in self._into:
            branch = self._into[branch]
        return branch

    def _join(self, old: str, into: str) -> None:
        old = self._group(old)
        into = self._group(into)
        if old == into or {old, into} <= self._present:
            return
        if old in self._present:
            self._into[into] = old
        else:
            self._into[old] = into

    def _join_remotes(self, folder: Folder) -> None:
        """One checkout under two addresses: within a session, or on the same files in the next."""
        sessions = [clues for clues in folder.sessions if clues.remotes]
        for clues in sessions:
            for old, new in pairwise(clues.remotes):
                self._join(old, new)
        for before, after in pairwise(sessions):
            if len(folder.files.intersection(before.files, after.files)) >= _ENOUGH_FILES:
                self._join(before.remotes[-1], after.remotes[-1])

    def _place(self, folder: Folder, candidates: Iterable[str]) -> None:
        """Evidence that points two ways decides nothing."""
        groups = {self._group(branch) for branch in candidates}
        named = groups & self._named
        if len(named) > 1 or len({self._group(remote) for remote in folder.remotes}) > 1:
            return
        for group in named or sorted(groups):
            self._join(folder.branch, group)

    def _by_remote(self, folder: Folder) -> Iterable[str]:
        same_place = self._at["/".join(folder.parts)]
        return folder.remotes or [other.branch for other in same_place if other.named]

    def _by_commit(self, folder: Folder) -> Iterator[str]:
        """Only a commit that a session made counts: a template's are in every copy of it."""
        for clues in folder.sessions:
            yield from (other.branch for key in clues.made for other in self._listed.get(key, ()))
            yield from (other.branch for key in clues.listed for other in self._made.get(key, ()))

    def _by_owner(self, folder: Folder) -> Iterable[str]:
        """The repository that it lay inside, or that its container is named after."""
        owners = [o for o in self._at.get(folder.layout.owner, ()) if o.named or not o.present]
        for length in range(len(folder.parts) - 1, 1, -1):
            above = self._at.get("/".join(folder.parts[:length]), ())
            owners = owners or [
                o for o in above if self._is_repository(o) and self._may_hold(o, folder)
            ]
        return [owner.branch for owner in owners]

    def _by_family(self, folder: Folder) -> Iterable[str]:
        return [other.branch for other in self._families.get(self._family(folder), ())]

    def _by_name(self, folder: Folder) -> Iterable[str]:
        """The one project that has the name under which its manager filed it."""
        name = folder.layout.name.lower()
        called = self._called.get(name, ())
        groups = {self._group(other.branch) for other in called}
        groups |= {self._group(b) for b in self._named if name and branch_label(b) == name}
        denied = any(other.present and not self._may_hold(other, folder) for other in called)
        return groups if len(groups) == 1 and not denied else ()

    def _by_files(self, folder: Folder) -> Iterable[str]:
        """In any layout: a project that its path hints at, and that has most of its files."""
        if len(folder.files) < _ENOUGH_FILES:
            return ()
        stem = re.sub(r"\d+$", "", folder.parts[-1])
        prefixes = [stem[: found.start()] for found in re.finditer(r"[._-]", stem)]
        hints = {word.lower() for word in (*folder.parts[-3:], stem, *prefixes)}
        kin = [other for word in hints for other in self._called.get(word, ())]
        kin += self._worktrees_beside(folder)
        own = self._group(folder.branch)
        groups = {self._group(other.branch) for other in kin} - {own}
        held: dict[str, set[str]] = defaultdict(set)
        for other in self._folders:
            if (group := self._group(other.branch)) in groups:
                held[group] |= other.holds(folder.files)
        enough = max(_ENOUGH_FILES, len(folder.files) / 2)
        return [group for group, files in held.items() if len(files) >= enough]

    def _by_neighbours(self, folder: Folder) -> Iterable[str]:
        """In any layout: a folder that is named after one project, and holds its checkouts."""
        branches = {self._group(other.branch) for other in self._worktrees_beside(folder)}
        return [b for b in branches if branch_label(b).lower() == folder.parts[-2].lower()]

    def _worktrees_beside(self, folder: Folder) -> list[Folder]:
        """The folders next to it, if several are one project and none is known to be another."""
        beside = self._beside.get("/".join(folder.parts[:-1]), ())
        placed = [other for other in beside if self._group(other.branch) in self._named]
        if len({self._group(other.branch) for other in placed}) > 1 or len(placed) < 2:
            return []
        return [] if is_shared(folder.parts[:-1]) else placed

    def _family(self, folder: Folder) -> str:
        """Some managers put the task first and its repositories below it."""
        name = folder.layout.name.lower()
        leaf = folder.parts[-1].lower()
        swapped = name and name not in self._called and leaf in self._called
        if swapped:
            return ""
        return folder.layout.family

    def _is_repository(self, folder: Folder) -> bool:
        """A home folder kept in git does not own the projects under it."""
        if is_shared(folder.parts) and not folder.present:
            return False
        return folder.named or bool(folder.remotes or folder.layout.family)

    @staticmethod
    def _may_hold(checkout: Folder, folder: Folder) -> bool:
        """False when a checkout on disk has none of the files that were worked on."""
        if not checkout.present or len(folder.files) < _ENOUGH_FILES:
            return True
        return bool(checkout.holds(folder.files))


def _by(folders: Iterable[Folder], keys: Callable[[Folder], list[str]]) -> dict[str, list[Folder]]:
    found: dict[str, list[Folder]] = defaultdict(list)
    for folder in folders:
        for key in set(keys(folder)) - {""}:
            found[key].append(folder)
    return found
