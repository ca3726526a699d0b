"""Running git in a named folder, whatever hook or session rematch was started from.

It is slow to import.
"""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, cast

from rematch_core.api import RematchError, redact

#: These point git at another repository, as they do inside a git hook.
_INHERITED = (
    "GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE "
    "GIT_OBJECT_DIRECTORY GIT_NAMESPACE"
    " GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_CONFIG GIT_CONFIG_PARAMETERS "
    "GIT_GRAFT_FILE"
    " GIT_SHALLOW_FILE GIT_REPLACE_REF_BASE GIT_PREFIX GIT_AUTHOR_DATE GIT_COMMITTER_DATE"
)
#: An author line would give the user's name and address away, and so would a signature.
ANONYMOUS = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "rematch"), ("EMAIL", "noreply@rematch.invalid"))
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
)


class GitFailure(RematchError):
    def __init__(self, command: str, status: int, stderr: str) -> None:
        self.status = status
        self.stderr = redact(stderr).strip()
        super().__init__(f"git {command} failed: {self.stderr or f'exit status {status}'}")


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
        command = [
            "git",
            "-C",
            str(self.folder),
            *(word for setting in _SETTINGS + self.settings for word in ("-c", setting)),
        ]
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
