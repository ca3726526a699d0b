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
from rematch_plugins.kit.git import Git

_LINK = "120000"
_SUBMODULE = "160000"
NOT_EXECUTABLE = "100644"
_MOST_LINKS = 10
#: An empty prefix matches every address, so even a push that names one goes nowhere.
_CONFIGURATION = """
[url "rematch-refuses-pushes::"]
\tpushInsteadOf =
[user]
\tname = rematch
\temail = noreply@rematch.invalid
[commit]
\tgpgSign = false
[gc]
\tauto = 0
"""


def resolve_commit(top: Path, name: str) -> str | None:
    return Git(top).maybe(
        "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
    )


class Origin:
    """One commit of the user's repository, which is only ever read."""

    def __init__(self, top: Path, commit: str) -> None:
        if not top.is_dir():
            raise RematchError(
                f"The task's repository, {top}, is gone. Give the task again from where it is now."
            )
        if not resolve_commit(top, commit):
            raise RematchError(
                f"The commit {commit[:12]} is gone from {top}. "
                "Fetch it, or name another one with --commit."
            )
        self.top = top
        self.commit = commit
        paths = ("--path-format=absolute", "--git-path", "objects", "--git-path", "shallow")
        self._format, self._objects, self._shallow = Git(top)(
            "rev-parse", "--show-object-format", *paths
        ).split("\n")

    @cached_property
    def _listing(self) -> dict[str, tuple[str, str]]:
        """The mode and the object of each path."""
        listing = Git(self.top).raw("ls-tree", "-r", "-z", "--full-tree", self.commit)
        rows = (os.fsdecode(row).partition("\t") for row in listing.split(b"\0")[:-1])
        return {path: (about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    @cached_property
    def submodules(self) -> dict[str, "Origin | None"]:
        """None for one whose commit the user's checkout has not fetched."""
        wanted = {
            path: commit for path, (mode, commit) in self._listing.items() if mode == _SUBMODULE
        }
        return {
            path: Origin(folder, commit)
            if (folder / ".git").exists() and resolve_commit(folder, commit)
            else None
            for path, commit in wanted.items()
            for folder in [self.top / path]
        }

    @cached_property
    def modes(self) -> dict[str, str]:
        """Git's mode for each file, those of submodules included."""
        inner = {
            f"{at}/{path}": mode
            for at, sub in self.submodules.items()
            if sub
            for path, mode in sub.modes.items()
        }
        return {
            path: mode for path, (mode, _) in self._listing.items() if mode != _SUBMODULE
        } | inner

    def route(self, path: str) -> list[str]:
        """The links that a path passes, and then where it ends."""
        links: list[str] = []
        while len(links) < _MOST_LINKS:
            steps = accumulate(path.split("/"), posixpath.join)
            if not (link := next((step for step in steps if self.modes.get(step) == _LINK), "")):
                break
            links.append(link)
            path = posixpath.normpath(
                posixpath.join(posixpath.dirname(link), self._blob(link)) + path[len(link) :]
            )
        return [*links, path]

    def read(self, path: str) -> str | None:
        real = self.route(path)[-1]
        return (
            self._blob(real).removeprefix("\ufeff").replace("\r\n", "\n")
            if real in self.modes
            else None
        )

    def _blob(self, path: str) -> str:
        for at, submodule in self.submodules.items():
            if submodule and path.startswith(f"{at}/"):
                return submodule._blob(path[len(at) + 1 :])
        # A partial clone may lack it, which checking out reports.
        return Git(self.top).maybe("cat-file", "blob", self._listing[path][1]) or ""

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
        git("init", "--quiet", "--template=", f"--object-format={self._format}")
        (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        if os.path.exists(self._shallow):
            shutil.copyfile(self._shallow, own / "shallow")
        with (own / "config").open("a", encoding="utf-8") as configuration:
            configuration.write(_CONFIGURATION)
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
