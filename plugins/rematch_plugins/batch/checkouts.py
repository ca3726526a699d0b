"""Scratch clones. Each rollout has its own, so that no branch, stash or setting passes from one to another."""

import os
import shutil
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from rematch_core.api import RematchError
from rematch_plugins.kit.git import Git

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
    return Git(top).maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


class Origin:
    """One commit of the user's repository, which is only ever read."""

    def __init__(self, top: Path, commit: str) -> None:
        if not top.is_dir():
            raise RematchError(f"The task's repository, {top}, is gone. Give the task again from where it is now.")
        if not resolve_commit(top, commit):
            raise RematchError(
                f"The commit {commit[:12]} is gone from {top}. Fetch it, or name another one with --commit."
            )
        self.top, self.commit = top, commit
        paths = ("--path-format=absolute", "--git-path", "objects", "--git-path", "shallow")
        self._format, self._objects, self._shallow = Git(top)("rev-parse", "--show-object-format", *paths).split("\n")

    @cached_property
    def files(self) -> frozenset[str]:
        listing = Git(self.top).raw("ls-tree", "-r", "-z", "--name-only", "--full-tree", self.commit)
        return frozenset(map(os.fsdecode, listing.split(b"\0")[:-1]))

    def check_out(self, folder: Path) -> None:
        git = self._empty_clone(folder)
        git("checkout", "--quiet", "-B", "main", self.commit)
        # git 2.39 succeeds even if it could not read a file.
        if missing := git("ls-files", "--deleted").partition("\n")[0]:
            raise RematchError(
                f"{missing} could not be checked out at {self.commit[:12]}. If {self.top} is a partial clone, "
                "check that commit out there once, so that git fetches its files."
            )

    def restore(self, worktree: Path, paths: Collection[str], spare: Path) -> None:
        """The worktree's own repository is the agent's by now, so a new one is made in `spare` to do it."""
        git = self._empty_clone(spare).with_env(GIT_LITERAL_PATHSPECS="1")
        git("config", "core.worktree", worktree)
        listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
        git("checkout", "--quiet", "--force", self.commit, *listed, stdin=b"\0".join(map(os.fsencode, paths)))

    def _empty_clone(self, folder: Path) -> Git:
        """It borrows the user's objects instead of copying them, and has no remote, hook or later commit's ref."""
        folder.mkdir(parents=True)
        git, own = Git(folder), folder / ".git"
        git("init", "--quiet", "--template=", f"--object-format={self._format}")
        (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        if os.path.exists(self._shallow):
            shutil.copyfile(self._shallow, own / "shallow")
        with (own / "config").open("a", encoding="utf-8") as configuration:
            configuration.write(_CONFIGURATION)
        return git
