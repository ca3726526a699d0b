"""Scratch clones.

Each rollout has its own, so that no branch, stash or setting passes from one to another.
"""

import os
import posixpath
import shutil
import stat
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from rematch_core.api import RematchError
from rematch_plugins.kit.git import EMAIL, LINK, NAME, SUBMODULE, Git, TreeItem

_MOST_LINKS = 10
_CONFIGURATION = {
    # An empty prefix matches every address, so even a push that names one goes nowhere.
    "url.rematch-refuses-pushes::.pushInsteadOf": "",
    "user.name": NAME,
    "user.email": EMAIL,
    "commit.gpgSign": "false",
    "gc.auto": "0",
}


class SourceCommit:
    """One commit of the user's repository, which is only ever read."""

    def __init__(self, top: Path, commit: str) -> None:
        if not top.is_dir():
            raise RematchError(
                f"The task's repository, {top}, is gone. Give the task again from where it is now."
            )
        self._git = Git(top)
        if not self._git.resolve(commit):
            raise RematchError(
                f"The commit {commit[:12]} is gone from {top}. "
                "Fetch it, or name another one with --commit."
            )
        self.top = top
        self.commit = commit
        paths = ("--path-format=absolute", "--git-path", "objects", "--git-path", "shallow")
        answer = self._git("rev-parse", "--show-object-format", *paths)
        self._format, self._objects, self._shallow = answer.split("\n")

    @cached_property
    def _listing(self) -> dict[str, TreeItem]:
        return self._git.tree(self.commit, recursive=True)

    @cached_property
    def submodules(self) -> dict[str, "SourceCommit | None"]:
        """None for one whose commit the user's checkout has not fetched."""
        found: dict[str, SourceCommit | None] = {}
        for path, item in self._listing.items():
            if item.mode == SUBMODULE:
                folder = self.top / path
                fetched = (folder / ".git").exists() and Git(folder).resolve(item.id)
                found[path] = SourceCommit(folder, item.id) if fetched else None
        return found

    @cached_property
    def modes(self) -> dict[str, str]:
        """Git's mode for each file, those of submodules included."""
        modes = {path: item.mode for path, item in self._listing.items() if item.mode != SUBMODULE}
        for at, submodule in self.submodules.items():
            if submodule:
                modes |= {f"{at}/{path}": mode for path, mode in submodule.modes.items()}
        return modes

    def route(self, path: str) -> list[str]:
        """The links that a path passes, and then where it ends."""
        links: list[str] = []
        while len(links) < _MOST_LINKS:
            steps = accumulate(path.split("/"), posixpath.join)
            link = next((step for step in steps if self.modes.get(step) == LINK), "")
            if not link:
                break
            links.append(link)
            path = posixpath.normpath(
                posixpath.join(posixpath.dirname(link), self._blob(link)) + path[len(link) :]
            )
        return [*links, path]

    def read(self, path: str) -> str | None:
        real = self.route(path)[-1]
        if real not in self.modes:
            return None
        return self._blob(real).removeprefix("\ufeff").replace("\r\n", "\n")

    def _blob(self, path: str) -> str:
        for at, submodule in self.submodules.items():
            if submodule and path.startswith(f"{at}/"):
                return submodule._blob(path[len(at) + 1 :])
        # A partial clone may lack it, which checking out reports.
        return self._git.maybe("cat-file", "blob", self._listing[path].id) or ""

    def check_out(self, folder: Path) -> None:
        git = self._empty_clone(folder)
        git("checkout", "--quiet", "-B", "main", self.commit)
        # git 2.39 succeeds even if it could not read a file.
        if missing := git("ls-files", "--deleted").partition("\n")[0]:
            raise RematchError(
                f"{missing} could not be checked out at {self.commit[:12]}. "
                f"If {self.top} is a partial clone, "
                "check that commit out there once, so that git fetches its files."
            )
        for path, submodule in self.submodules.items():
            if submodule:
                submodule.check_out(folder / path)

    def _empty_clone(self, folder: Path) -> Git:
        """It borrows the user's objects instead of copying them, and has no remote,
        hook or later commit's ref.
        """
        folder.mkdir(parents=True, exist_ok=True)
        git = Git(folder)
        own = folder / ".git"
        git("init", "--quiet", f"--object-format={self._format}")
        (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        if os.path.exists(self._shallow):
            shutil.copyfile(self._shallow, own / "shallow")
        for key, value in _CONFIGURATION.items():
            git("config", key, value)
        return git


def remove_tree(folder: Path) -> None:
    """Read-only files and folders too, such as git's objects on Windows and Go's module cache."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
