"""Running git in a named folder, whatever hook or session rematch was started from.

GitPython runs the commands, but git itself reads the repositories: GitPython's own commits, trees
and references know neither SHA-256 nor reftable before 3.3, and need git 2.52 from then on. It is
imported on the first call, being slow.
"""

import os
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from rematch_core.api import RematchError, redact

#: The modes of a tree's items.
FILE = "100644"
PROGRAM = "100755"
LINK = "120000"
FOLDER = "040000"
SUBMODULE = "160000"
HEADS = "refs/heads/"


#: These point git at another repository or its files, as most do inside a git hook.
_INHERITED = (
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE "
    "GIT_OBJECT_DIRECTORY GIT_NAMESPACE GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH "
    "GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE "
    "GIT_PREFIX GIT_AUTHOR_DATE GIT_COMMITTER_DATE GIT_TEMPLATE_DIR"
)
NAME = "rematch"
EMAIL = "noreply@rematch.invalid"
#: An author line would give the user's name and address away, and so would a signature.
ANONYMOUS = {
    "GIT_AUTHOR_NAME": NAME,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": NAME,
    "GIT_COMMITTER_EMAIL": EMAIL,
}
#: ssh asks on the terminal unless it is made to use a program, and `false` has no answer.
NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "commit.gpgSign=false",
    "core.quotePath=false",
    "init.templateDir=",  # a template would bring the user's hooks into a scratch clone
)


class GitFailure(RematchError):
    """A git command has failed."""

    def __init__(self, command: str, status: int, stderr: str) -> None:
        self.status = status
        self.stderr = redact(stderr).strip()
        super().__init__(f"git {command} failed: {self.stderr or f'exit status {status}'}")


class TreeItem(NamedTuple):
    """A file, link, folder or submodule in a git tree."""

    mode: str
    #: The hash of a blob, a tree or a submodule's commit.
    id: str
    #: A blob's size in bytes, where it was asked for.
    size: int = 0


class Commit(NamedTuple):
    """A git commit."""

    tree: str
    parents: list[str]
    #: Whether rematch's name stands in for the user's.
    anonymous: bool
    message: str


class RemoteRefs(NamedTuple):
    """What a remote holds."""

    #: Each branch's commit, and that of `HEAD` if it was asked for and has one.
    heads: dict[str, str]
    #: The branch that `HEAD` names, if it was asked for.
    default: str


def user_settings(folder: str | Path = ".") -> list[tuple[str, str]]:
    """The `user.*` keys and values that git has in `folder`; none where git is missing.

    Every lint asks, so this alone does not load GitPython.
    """
    command = ["git", "-C", str(folder), "config", "--get-regexp", r"^user\."]
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5)
        rows = (line.partition(" ") for line in done.stdout.decode(errors="replace").splitlines())
        return [(key, value) for key, _, value in rows]
    return []


@dataclass(frozen=True)
class Git:
    """`Git(folder)("status")` gives the output.

    No hook runs, nothing prompts, and commits name nobody.
    """

    folder: Path
    env: Mapping[str, str] = field(default_factory=lambda: ANONYMOUS | NO_PROMPTS)
    #: More of git's settings, as `key=value`.
    settings: tuple[str, ...] = ()

    def __call__(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        return self.raw(*arguments, stdin=stdin).decode(errors="replace").removesuffix("\n")

    def maybe(self, *arguments: str | Path) -> str | None:
        """For questions that git answers with its exit status: None means no."""
        try:
            return self(*arguments)
        except GitFailure:
            return None

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def resolve(self, name: str) -> str:
        """The hash of the commit that `name` stands for; empty if there is none."""
        options = ("--verify", "--quiet", "--end-of-options")
        return self.maybe("rev-parse", *options, f"{name}^{{commit}}") or ""

    def commit(self, name: str) -> Commit:
        header, _, message = self("cat-file", "commit", name).partition("\n\n")
        fields = [line.split(" ", 1) for line in header.splitlines()]
        parents = [value for key, value in fields if key == "parent"]
        return Commit(fields[0][1], parents, EMAIL in header, message)

    def tree(
        self, name: str, *, recursive: bool = False, sizes: bool = False
    ) -> dict[str, TreeItem]:
        """The items of a tree or a commit, by path. For `sizes`, a partial clone fetches them."""
        options = ["-z", "--full-tree"]
        if recursive:
            options.append("-r")
        if sizes:
            options.append("--long")
        items = {}
        for row in os.fsdecode(self.raw("ls-tree", *options, name)).split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            mode, kind, object_id, *rest = facts.split()
            size = int(rest[0]) if sizes and kind == "blob" else 0
            items[path] = TreeItem(mode, object_id, size)
        return items

    def remote_refs(self, remote: str, *patterns: str) -> RemoteRefs:
        """Ask a remote, by name or address, for its branches: all, or those that match."""
        option = "--symref" if patterns else "--heads"
        heads = {}
        default = ""
        for row in self("ls-remote", option, "--", remote, *patterns).splitlines():
            target, ref = row.split("\t")
            if target.startswith("ref: "):
                default = default or target.removeprefix(f"ref: {HEADS}")
            else:
                heads[ref.removeprefix(HEADS)] = target
        return RemoteRefs(heads, default)

    def raw(self, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        try:
            from git import Git as Runner
        except ImportError:
            raise RematchError("git was not found. Install it, and put it on the PATH.") from None
        # GitPython can add variables but not take them away, and no child of rematch has a use for
        # these.
        for name in _INHERITED.split():
            os.environ.pop(name, None)
        # With `-C` a missing folder is an error. GitPython would run in the current one instead.
        command = ["git", "-C", str(self.folder)]
        for setting in _SETTINGS + self.settings:
            command += ["-c", setting]
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            status, out, err = Runner().execute(
                [*command, *map(str, arguments)],
                istream=cast(BinaryIO, given),
                env=dict(self.env),
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status:
            raise GitFailure(str(arguments[0]), status, err)
        return bytes(out)
