"""The lines that a change adds and removes, as git tells them."""

import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from rematch_core.api import RematchError

#: As for git, a file is binary if it is larger than this, or has a zero byte near its start.
_LARGEST_FILE = 512 << 20
_START_BYTES = 8000
#: Each undoes a setting of the user's that would change the output, or run a program.
_DIFF = (
    "diff --raw -z --patch --unified=0 --inter-hunk-context=0 --find-renames --diff-filter=u"
    " --no-color --no-ext-diff --no-textconv --no-relative --ignore-submodules=all"
)
_HUNK = re.compile(r"(?m)^@@ -\d+(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n")


@dataclass(frozen=True)
class Lines:
    """Lines that follow one another."""

    first: int
    text: str


@dataclass
class Change:
    path: str
    #: Nothing was at this path before.
    is_new: bool = False
    is_deleted: bool = False
    old_path: str = ""
    added: list[Lines] = field(default_factory=list)
    removed: list[Lines] = field(default_factory=list)


class Repository:
    """It runs git itself: `kit.git` drops the variable by which a git hook is told which index is
    being committed, and loads GitPython, for which a commit should not wait.
    """

    def __init__(self) -> None:
        self.top = Path()
        top = self._ask("rev-parse", "--show-toplevel")
        if not top:
            raise RematchError(f"{os.getcwd()} is not in a git repository.")
        self.top = Path(top)

    def heads(self) -> list[str]:
        """What the next commit follows: during a merge, both sides."""
        found = [self._ask("rev-parse", "-q", "--verify", name) for name in ("HEAD", "MERGE_HEAD")]
        return list(filter(None, found)) or [self._ask("hash-object", "-t", "tree", "--stdin")]

    def fork_point(self, ref: str) -> str:
        commit = self._ask("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if commit and (shared := self._ask("merge-base", commit, "HEAD")):
            return shared
        cause = "shares no fetched commit with HEAD" if commit else "is not a commit here"
        raise RematchError(
            f"{ref} {cause}. In CI, fetch the whole history: `git fetch --unshallow`, "
            "or `fetch-depth: 0`."
        )

    def since(self, commit: str, *, staged: bool) -> list[Change]:
        if staged:
            return list(parse_diff(self._run(*_DIFF.split(), "--cached", commit, "--")))
        return [*parse_diff(self._run(*_DIFF.split(), commit, "--")), *self._whole("--others")]

    def everything(self) -> Iterator[Change]:
        return self._whole("--cached", "--others")

    def _whole(self, *which: str) -> Iterator[Change]:
        listed = self._run("ls-files", "-z", "--exclude-standard", *which)
        for path in dict.fromkeys(os.fsdecode(listed).split("\0")[:-1]):
            file = self.top / path
            if file.is_symlink() or not file.is_file():
                continue
            body = b"" if _is_binary(file) else file.read_bytes()
            added = [Lines(1, _text(body).removesuffix("\n"))] if body else []
            yield Change(path, is_new=True, added=added)

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments, check=False)).removesuffix("\n")

    def _run(self, *arguments: str, check: bool = True) -> bytes:
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        try:
            done = subprocess.run(command, cwd=self.top, input=b"", capture_output=True)
        except FileNotFoundError:
            raise RematchError("git was not found. Install it, and put it on the PATH.") from None
        if done.returncode and check:
            raise RematchError(f"git {arguments[0]} failed: {_text(done.stderr).strip()}")
        return b"" if done.returncode else done.stdout


def parse_diff(output: bytes) -> Iterator[Change]:
    """Paths come from the raw records, where they are not quoted. The patches follow in order."""
    records, _, patches = output.partition(b"\0\0")
    fields = iter(os.fsdecode(records).split("\0"))
    # A file that became a link, or the reverse, has two patches under the same header.
    sections = re.split(r"(?m)^diff --git ", _text(patches))[1:]
    for _, parts in groupby(sections, key=lambda section: section.partition("\n")[0]):
        status = next(fields).split()[-1][0]
        old_path = next(fields)
        path = next(fields) if status in "RC" else old_path
        change = Change(path, status in "ARC", status == "D", old_path)
        for part in parts:
            _read_hunks(change, part)
        yield change


def _read_hunks(change: Change, patch: str) -> None:
    pieces = _HUNK.split(patch)[1:]
    for first, body in zip(pieces[::2], pieces[1::2], strict=True):
        rows = body.split("\n")
        for sign, runs in (("+", change.added), ("-", change.removed)):
            if lines := [row[1:] for row in rows if row.startswith(sign)]:
                runs.append(Lines(int(first), "\n".join(lines).removeprefix("\ufeff")))


def _is_binary(file: Path) -> bool:
    with file.open("rb") as opened:
        return file.stat().st_size > _LARGEST_FILE or b"\0" in opened.read(_START_BYTES)


def _text(body: bytes) -> str:
    return body.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
