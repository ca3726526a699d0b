"""What a session's own calls show of the repository that it ran in."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rematch_core.api import (
    Record,
    Session,
    SimpleCommand,
    Start,
    ToolCall,
    ToolResult,
    Traces,
    remote_branch,
    simple_commands,
)

_PUSHED = re.compile(r"^To (\S+)$", re.MULTILINE)
_FETCHED = re.compile(r"^From (\S+)$", re.MULTILINE)
_LISTED = re.compile(r"^origin\s+(\S+) \((?:fetch|push)\)$", re.MULTILINE)
_ADDRESS = re.compile(r"\A(\S+)$", re.MULTILINE)
_REQUEST = re.compile(r"^(https://\S+?)/(?:pull|-/merge_requests)/\d+$", re.MULTILINE)
_COMMITTED = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7})[0-9a-f]*\] (.+)$", re.MULTILINE)
_LOGGED = re.compile(r"^[* |]*([0-9a-f]{7})[0-9a-f]* (?:\([^)\n]*\) )?(.+)$", re.MULTILINE)
_RELEVANT = re.compile(r"\b(?:git|gh|glab|cd|pushd)\s")
_GIT = re.compile(r"\b(?:git|gh|glab)\b")
_MOVING = re.compile(r"\b(?:cd|pushd)\b")
_MOVES = ("cd", "pushd")
#: A line without one of these says nothing of its repository, though it may change folder.
_TELLING = re.compile(r"\b(?:push|fetch|pull|remote|commit|log|init|create)\b")
_OUTSIDE = re.compile(r"[/~$\\]|[A-Za-z]:|\.\.")
_OTHER_REPOSITORY = ("-C", "--git-dir", "--work-tree", "-R", "--repo")
_FILE_LIMIT = 200


@dataclass
class Clues:
    #: The branch names of its `origin`, oldest first. Two mean a rename or a fork.
    remotes: list[str] = field(default_factory=list)
    #: The commits that it made, and those that it listed, each as `commit_key` gives it.
    made: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    #: The files that it read or edited, relative to its folder.
    files: list[str] = field(default_factory=list)


def commit_key(commit: str, subject: str) -> str:
    """Seven digits alone would meet by chance in a large repository."""
    return f"{commit[:7]} {subject[:20].strip()}"


def clues_of(traces: Traces, sessions: Iterable[Session]) -> list[Clues]:
    return [read_clues(traces.read(session.key), session.cwd) for session in sessions]


def read_clues(records: Iterable[Record], folder: str) -> Clues:
    reader = _Reader(folder.replace("\\", "/"))
    for record in records:
        reader.add(record)
    reader.clues.files = sorted(reader.files)[:_FILE_LIMIT]
    return reader.clues


class _Reader:
    def __init__(self, folder: str) -> None:
        self.clues = Clues()
        self.files: set[str] = set()
        self._folder = folder
        #: Where the shell is. Some hosts keep that from one call to the next.
        self._shell = folder
        #: Lines that may have moved it since. Parsing is slow, so it waits until that matters.
        self._unfollowed: list[str] = []
        self._pushed: set[str] = set()
        self._awaited: dict[str, list[re.Pattern[str]]] = {}

    def add(self, record: Record) -> None:
        if isinstance(record, Start):
            self._note_remote(record.remote, pushed=False)
        elif isinstance(record, ToolCall) and record.tool in ("read", "edit"):
            self.files.update(path for path in record.paths if not _OUTSIDE.match(path))
        elif isinstance(record, ToolCall) and _RELEVANT.search(record.command):
            self._add_command(record)
        elif isinstance(record, ToolResult):
            for pattern in self._awaited.pop(record.id, ()):
                self._read_output(pattern, record.output)

    def _add_command(self, call: ToolCall) -> None:
        if _GIT.search(call.command) and _TELLING.search(call.command):
            self._follow_shell()
            self._awaited[call.id] = self._expected(call)
        elif _MOVING.search(call.command):
            self._unfollowed.append(call.command)

    def _follow_shell(self) -> None:
        """The latest lines first, since none before an absolute `cd` matters."""
        targets: list[str] = []
        for line in reversed(self._unfollowed):
            moves = [_target(part) for part in simple_commands(line) if part.program in _MOVES]
            targets += reversed(moves)
            if any(map(posixpath.isabs, moves)):
                break
        self._unfollowed.clear()
        for target in reversed(targets):
            self._change_folder(target)

    def _expected(self, call: ToolCall) -> list[re.Pattern[str]]:
        """What to look for in the output. Nothing, if any of it may be another repository's."""
        patterns: list[re.Pattern[str]] = []
        foreign = (
            str(call.input.get("workdir") or call.input.get("cwd") or self._folder) != self._folder
        )
        for command in simple_commands(call.command):
            words = command.words[1:]
            if command.program in _MOVES:
                self._change_folder(_target(command))
            elif command.program in ("git", "gh", "glab"):
                foreign |= self._shell != self._folder
                foreign |= any(word.partition("=")[0] in _OTHER_REPOSITORY for word in words)
                operands = [word for word in words if not word.startswith("-")]
                if not foreign and _changes_origin(operands):
                    # It may have been a template's until now. One that was pushed to was its own.
                    self.clues.remotes = [r for r in self.clues.remotes if r in self._pushed]
                    patterns = []
                patterns += _patterns(command.program, operands)
        return [] if foreign else patterns

    def _change_folder(self, target: str) -> None:
        """Even a folder inside may be a submodule or another clone, so only the top counts."""
        self._shell = posixpath.normpath(posixpath.join(self._shell, target))

    def _read_output(self, pattern: re.Pattern[str], output: str) -> None:
        if pattern is _COMMITTED:
            self.clues.made += [commit_key(*found) for found in pattern.findall(output)]
        elif pattern is _LOGGED:
            self.clues.listed += [commit_key(*found) for found in pattern.findall(output)]
        elif found := pattern.search(output.partition("Fetching submodule")[0]):
            self._note_remote(found[1], pushed=pattern is _PUSHED)

    def _note_remote(self, address: str, *, pushed: bool) -> None:
        # A masked address would be the same for different repositories.
        branch = "" if re.search(r"[*…]|\][^@]*$", address) else remote_branch(address)
        if branch:
            self.clues.remotes = [*(r for r in self.clues.remotes if r != branch), branch]
            if pushed:
                self._pushed.add(branch)


def _target(move: SimpleCommand) -> str:
    return move.words[-1] if move.words[1:] else "~"


def _changes_origin(operands: list[str]) -> bool:
    if operands[:1] == ["remote"]:
        return "origin" in operands and operands[1] not in ("get-url", "show", "prune")
    return operands[:1] == ["init"] or operands[:2] == ["repo", "create"]


def _patterns(program: str, operands: list[str]) -> list[re.Pattern[str]]:
    if program != "git":
        if operands[:2] not in (["pr", "create"], ["mr", "create"]):
            return []
        return [_REQUEST]
    match operands:
        case ["push"] | ["push", "origin", *_]:
            return [_PUSHED]
        case ["fetch" | "pull"] | ["fetch" | "pull", "origin", *_]:
            return [_FETCHED]
        case ["remote"]:
            return [_LISTED]
        case ["remote", "get-url", "origin"] | ["config", "remote.origin.url"]:
            return [_ADDRESS]
        case ["commit", *_]:
            return [_COMMITTED]
        case ["log", *_]:
            return [_LOGGED]
    return []
