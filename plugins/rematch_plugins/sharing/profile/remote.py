"""The git side.

Each visit works in a new shallow clone with no checkout, so a kill leaves nothing to repair.
"""

import io
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from urllib.parse import urlsplit

from rematch_core.api import RematchError, Root, redact
from rematch_plugins.kit.git import EMAIL, FILE, HEADS, NAME, SUBMODULE, Git, GitFailure
from rematch_plugins.sharing.profile.layout import FILE_BYTES

_SCRATCH = "profile-clone-"


def address(remote: str) -> str:
    """`remote` in a form that means the same from any folder."""
    try:
        parts = urlsplit(remote)
    except ValueError:
        parts = None
    if parts is None or not remote.strip() or remote.startswith("-"):
        raise RematchError(
            "Give the address or path of a git repository, such as git@example.com:you/profile.git."
        )
    if parts.password or redact(remote) != remote:
        raise RematchError(
            "rematch holds no credential, so the address can have no password or token. "
            "Use ssh, or a git credential helper."
        )
    path = os.path.expanduser(remote)
    # As for git, a colon before the first slash makes it an address.
    if os.path.exists(path) or ":" not in path.partition("/")[0]:
        return os.path.abspath(path)
    return remote


class Clone:
    """The remote's branch at one commit."""

    def __init__(self, folder: Path, url: str) -> None:
        # Named outright, git opens a bare repository even under `safe.bareRepository=explicit`.
        self._git = Git(folder).with_env(GIT_DIR=str(folder))
        self._url = url
        self.branch = self._git("symbolic-ref", "HEAD").removeprefix(HEADS)
        self._list()

    def _list(self) -> None:
        self.tip = self._git.resolve("HEAD")
        #: Each file's git hash, by path.
        self.files: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        if not self.tip:
            return
        for path, item in self._git.tree(self.tip, recursive=True, sizes=True).items():
            if item.mode != SUBMODULE:
                # Anyone may have pushed it, and a path is stored and shown as text.
                name = os.fsencode(path).decode(errors="replace")
                self.files[name] = item.id
                self._sizes[name] = item.size

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        paths = list(paths)
        if not paths:
            return {}
        for path in paths:
            if self._sizes[path] > FILE_BYTES:
                raise RematchError(
                    f"{path} has over {FILE_BYTES:,} bytes, which no file of a profile has."
                )
        wanted = "".join(f"{self.files[path]}\n" for path in paths).encode()
        stream = io.BytesIO(self._git.raw("cat-file", "--batch", stdin=wanted))
        bodies = {}
        for path in paths:
            size = int(stream.readline().split()[-1])
            bodies[path] = stream.read(size)
            stream.readline()  # the line break after each body
        return bodies

    def push(self, added: Mapping[str, bytes], removed: Iterable[str], message: str) -> None:
        """Put one commit on top of the tip. Raises `GitFailure` if the remote will not have it."""
        ref = HEADS + self.branch
        who = f"{NAME} <{EMAIL}> {time.time():.0f} +0000"
        script = [f"commit {ref}\ncommitter {who}\n".encode(), _data(message.encode())]
        if self.tip:
            script.append(f"from {self.tip}\n".encode())
        for path in removed:
            script.append(f"D {path}\n".encode())
        for path, body in added.items():
            script.append(f"M {FILE} inline {path}\n".encode() + _data(body))
        self._git("fast-import", "--quiet", stdin=b"".join(script))
        self._git("push", "--quiet", "--no-signed", "--", self._url, f"{ref}:{ref}")
        self._list()


class Remote:
    def __init__(self, url: str, scratch: Path) -> None:
        self.url = url
        self._git = Git(scratch)

    def heads(self) -> dict[str, str]:
        """Each branch's commit."""
        try:
            return self._git.remote_refs(self.url).heads
        except GitFailure as error:
            raise RematchError(
                f"Could not reach {self.url}: {error.stderr}\n"
                "Check that the repository exists, and that `git ls-remote` reads it without "
                "asking for a password."
            ) from None

    def clone(self, branch: str = "") -> Clone:
        """By default, of the remote's own default branch."""
        folder = Path(mkdtemp(dir=self._git.folder))
        options = ["--bare", "--quiet", "--no-local", "--no-tags", "--depth=1"]
        if branch:
            options.append(f"--branch={branch}")
        self._git("clone", *options, "--", self.url, folder)
        return Clone(folder, self.url)


@contextmanager
def visit(root: Root, url: str) -> Iterator[Remote]:
    """Only under the profile's lock, since it also removes what a killed run left."""
    leftovers = list(root.run.glob(f"{_SCRATCH}*"))
    with TemporaryDirectory(prefix=_SCRATCH, dir=root.run, ignore_cleanup_errors=True) as scratch:
        for leftover in leftovers:
            with suppress(OSError):
                leftover.rename(Path(scratch, leftover.name))
        yield Remote(url, Path(scratch))


def _data(body: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(body), body)
