"""Changes to a commit's files, made in git's object store. No checkout is read or written."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rematch_core.api import WINDOWS_DEVICE, RematchError, shipping_mark
from rematch_plugins.kit.git import FILE, FOLDER, LINK, PROGRAM, Git, TreeItem

_ABSENT = TreeItem("", "")
_LINKS_FOLLOWED = 16
#: What git would take for its own folder on some file system, and what Windows cannot check out.
_UNPORTABLE = re.compile(
    rf"(?i)\.{{0,2}}|\.git|git~\d+|.*[. ]|{WINDOWS_DEVICE.pattern}"
    r'|(?s:.*)[\x00-\x1f<>:"\\|?*\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff](?s:.*)'
)


def check_path(path: str) -> str:
    if any(_UNPORTABLE.fullmatch(part) for part in path.split("/")):
        raise RematchError(
            f"{path!r} is not a plain path inside the repository. Write one like docs/skills/name."
        )
    return path


class Tree:
    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        self._commit = commit
        self._listings: dict[str, dict[str, TreeItem]] = {}
        self._blobs: dict[str, bytes] = {}
        #: Each path's new mode and content, or None to delete it.
        self.changes: dict[str, tuple[str, bytes] | None] = {}

    def resolve(self, path: str, hops: int = 0) -> str:
        """`path` with its links followed, as in `.claude/skills` -> `../.agents/skills`.

        None may lead outside.
        """
        parts = check_path(path).split("/")
        for depth in range(1, len(parts) + 1):
            here = "/".join(parts[:depth])
            rest = parts[depth:]
            mode, blob, _ = self._item(here)
            if mode == LINK:
                link = self._git("cat-file", "blob", blob)
                target = posixpath.normpath(posixpath.join(*parts[: depth - 1], link, *rest))
                if hops == _LINKS_FOLLOWED or target.split("/")[0] in ("", ".", ".."):
                    raise RematchError(
                        f"{here} is a link that leads to no place inside the repository."
                    )
                return self.resolve(target, hops + 1)
            if mode not in ("", FOLDER) and (rest or mode not in (FILE, PROGRAM)):
                raise RematchError(
                    f"{path} cannot be written, since {here} is a file or a submodule."
                )
        return path

    def has(self, path: str) -> bool:
        return bool(self._item(path).mode)

    def read(self, path: str) -> bytes | None:
        """A file as changed so far. `path` has been resolved."""
        if path in self.changes:
            change = self.changes[path]
            return change[1] if change else None
        return self._committed(path)

    def names(self, folder: str) -> list[str]:
        """What the commit has in a folder."""
        return sorted(self._listing(folder))

    def load(self, path: str, limit: int, *, links: bool = False) -> bytes | None:
        """A file of the commit, for `team.rules`."""
        body = self._committed(self.resolve(path) if links else path)
        if body and len(body) > limit:
            raise RematchError(f"{path} is over {limit:,} bytes.")
        return body

    def remove(self, path: str) -> None:
        """A file, or a folder with all that is in it."""
        self.changes |= dict.fromkeys(self._below(path))

    def is_marked(self, path: str, entry_id: str, revision: str = "") -> bool:
        """Whether the file, or one at the top of the folder, was shipped from this entry, or this
        revision of it.
        """
        inside = [
            f"{path}/{name}" for name in self._listing(path) if name.endswith((".md", ".json"))
        ]
        return any(
            shipping_mark(entry_id, revision).encode() in (self.read(file) or b"")
            for file in [path, *inside]
        )

    def write(self, path: str, body: bytes, *, executable: bool = False) -> None:
        path = self.resolve(path)
        if self._item(path).mode == FOLDER:
            raise RematchError(f"{path} cannot be written, since it is a folder.")
        mode = PROGRAM if executable else FILE
        self.changes[path] = (mode, body)
        if (self._item(path).mode, self._committed(path)) == (mode, body):
            del self.changes[path]

    def claim(self, path: str, entry_id: str) -> str:
        """Resolve a place for the entry. What others have put there is never replaced."""
        path = self.resolve(path)
        if self.has(path) and not self.is_marked(path, entry_id):
            raise RematchError(
                f"{path} exists in the repository and was not shipped from this entry, "
                "so it is left alone. "
                "Change it by hand, or ship the entry under another name or `fork_path`."
            )
        return path

    def write_folder(
        self, folder: str, files: Mapping[str, bytes], entry_id: str, *, only_add: bool = False
    ) -> None:
        """Units and scripts that the entry no longer has are removed. Other files stay."""
        folder = self.claim(folder, entry_id)
        for path in self._below(f"{folder}/units") + self._below(f"{folder}/scripts"):
            if not only_add and path.removeprefix(f"{folder}/") not in files:
                self.changes[path] = None
        for name, body in files.items():
            path = f"{folder}/{name}"
            if self.resolve(path) != path:
                raise RematchError(
                    f"{path} is behind a link, which would lead the entry out of its folder."
                )
            if not (only_add and self.has(path)):
                self.write(path, body, executable=name.startswith("scripts/"))

    def store(self) -> str:
        """Write the changed tree to the object store, and return its id."""
        with self._index() as git:
            return git("write-tree", "--missing-ok")  # a partial clone need not fetch every file

    def check_out(self, folder: Path) -> None:
        with self._index() as git:
            git.with_env(GIT_WORK_TREE=str(folder))("checkout-index", "--all")

    @contextmanager
    def _index(self) -> Iterator[Git]:
        with tempfile.TemporaryDirectory() as scratch:
            whole = replace(
                self._git, settings=("core.sparseCheckout=false", "core.splitIndex=false")
            )
            git = whole.with_env(GIT_INDEX_FILE=str(Path(scratch, "index")))
            git("read-tree", self._commit)
            lines = []
            for path, change in self.changes.items():
                if change:
                    mode, body = change
                    blob = git("hash-object", "-w", "--stdin", stdin=body)
                else:
                    mode = "0"
                    blob = "0" * len(self._commit)
                lines.append(f"{mode} {blob}\t{path}\0")
            git("update-index", "-z", "--index-info", stdin="".join(lines).encode())
            yield git

    def _committed(self, path: str) -> bytes | None:
        mode, blob, _ = self._item(path)
        if mode not in (FILE, PROGRAM):
            return None
        if blob not in self._blobs:
            self._blobs[blob] = self._git.raw("cat-file", "blob", blob)
        return self._blobs[blob]

    def _below(self, path: str) -> list[str]:
        if self._item(path).mode != FOLDER:
            if not self.has(path):
                return []
            return [path]
        return [file for name in self._listing(path) for file in self._below(f"{path}/{name}")]

    def _item(self, path: str) -> TreeItem:
        folder, _, name = path.rpartition("/")
        return self._listing(folder).get(name, _ABSENT)

    def _listing(self, folder: str) -> dict[str, TreeItem]:
        """Only the folders on the way are read, so a large repository costs no more
        than a small one.
        """
        if folder not in self._listings:
            item = self._item(folder) if folder else TreeItem(FOLDER, self._commit)
            found = self._git.tree(item.id) if item.mode == FOLDER else {}
            # Names are compared with an entry's, and shown, as text.
            self._listings[folder] = {
                os.fsencode(name).decode(errors="replace"): item for name, item in found.items()
            }
        return self._listings[folder]
