"""The matcher: one description of a tool call, used for triggers, mistakes and hooks."""

import json
import os
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import re2

from rematch_core.base.errors import RematchError
from rematch_core.shell import simple_commands
from rematch_core.shell.forms import forms
from rematch_core.traces.records import ToolCall
from rematch_core.traces.screen import CommandScreen
from rematch_core.traces.shell_files import file_changes

#: The keys of a matcher, which describe a call. A `when` may have others.
MATCHER_KEYS = ("tool", "command", "path", "content", "input", "unless")
#: More than a model can write in one reply. Of a longer field, each end is searched.
FIELD_LIMIT = 1_000_000
#: RE2's time is at worst the text's length times the program's size, so both are bounded.
PROGRAM_LIMIT = 2_000
OS_NAME = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)

Pattern = Callable[[bytes], object]


class BadPattern(RematchError):
    """A pattern that cannot be compiled."""


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return options


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str, *, whole: bool = False) -> Pattern:
    """A test for UTF-8 text. It searches, or with `whole` must cover all of the text."""
    source = pattern.encode(errors="replace")
    try:
        compiled = re2.compile(source, _options())
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise BadPattern(
            f"{pattern!r} is not an RE2 pattern ({cause}); RE2 has no lookaround or backreferences"
        ) from None
    if compiled.programsize > PROGRAM_LIMIT:
        raise BadPattern(
            f"{pattern[:60]!r} is too large a pattern; "
            "use fewer alternatives or smaller repeat counts"
        )
    test: Pattern = compiled.fullmatch if whole else compiled.search
    return test


@lru_cache(maxsize=32)
def _searchable(text: str) -> bytes:
    if len(text) > FIELD_LIMIT:
        text = f"{text[: FIELD_LIMIT // 2]}\n{text[-FIELD_LIMIT // 2 :]}"
    return text.encode(errors="replace")


class _Reading(NamedTuple):
    """A `Form`, ready to be searched."""

    text: bytes
    start: bytes = b""


#: One simple command, in each of its forms.
_Command = tuple[_Reading, ...]
_NO_COMMANDS: tuple[_Command, ...] = ((_Reading(b""),),)


def _commands(line: str) -> tuple[_Command, ...]:
    if not line:
        return _NO_COMMANDS
    return _short_commands(line) if len(line) < _SHORT_LINE else _long_commands(line)


def _read_commands(line: str) -> tuple[_Command, ...]:
    commands = tuple(
        tuple(_Reading(_searchable(text), _searchable(start)) for text, start in forms(command))
        for command in simple_commands(line)
    )
    return commands or _NO_COMMANDS


# Counting tries every entry on each of a session's calls, so ordinary lines are remembered by the
# thousand.
_SHORT_LINE = 1000
_short_commands = lru_cache(4096)(_read_commands)
_long_commands = lru_cache(8)(_read_commands)


@lru_cache(maxsize=4096)
def _is_tool(pattern: str, tool: str) -> bool:
    return bool(compile_pattern(pattern, whole=True)(_searchable(tool)))


def _is_in_project(path: str) -> bool:
    return not (PureWindowsPath(path).anchor or path.startswith(("~", "../")))


class Matcher:
    """All keys must hold. `unless` is tried on the same simple command and file as the rest.

    A pattern that names only a program, such as `^pytest`, may be about how it is started, so it
    does not match `uv run pytest`. With `broad` it does: that suits a matcher that accuses no call.
    """

    def __init__(self, spec: Mapping[str, Any], *, broad: bool = False) -> None:
        self._tool: str = spec.get("tool") or ""
        compile_pattern(self._tool, whole=True)
        self._command, self._path, self._content = (
            compile_pattern(spec[key]) if spec.get(key) else None
            for key in ("command", "path", "content")
        )
        self._input = [
            (name, compile_pattern(pattern)) for name, pattern in (spec.get("input") or {}).items()
        ]
        self._unless = Matcher(spec["unless"], broad=True) if spec.get("unless") else None
        self._broad = broad
        #: False for a predicate with no matcher keys, which says nothing about calls.
        self.describes_calls = any(spec.get(key) for key in MATCHER_KEYS)

    def matches(self, call: ToolCall) -> bool:
        return self._may_match(call) and next(self.places(call), None) is not None

    def places(self, call: ToolCall) -> Iterator[int]:
        """Which of a shell line's simple commands match, by position. Any other call is at 0."""
        if not self._may_match(call):
            return
        files = call.files() or [("", call.content)]
        for place, command in enumerate(_commands(call.command)):
            for path, content in files:
                if self._holds(call, command, path, content):
                    yield place
                    break

    def write_places(self, call: ToolCall, relative: Callable[[str], str]) -> Iterator[int]:
        """Which of a shell line's simple commands match when taken as an `edit` or `write`."""
        if self._command or not call.command or not self.describes_calls:
            return
        if self._tool and not (_is_tool(self._tool, "edit") or _is_tool(self._tool, "write")):
            return
        for place, change in file_changes(call, relative, outputs=bool(self._path)):
            # The text that would excuse it may be there, unseen.
            if self._unless and self._unless._content and not change.content:
                continue
            write = replace(change, command=call.command)
            command = _commands(call.command)[place]
            paths = [path for path in write.paths if self._path or _is_in_project(path)]
            if self._may_match(write) and any(
                self._holds(write, command, path, write.content) for path in paths
            ):
                yield place

    def _may_match(self, call: ToolCall) -> bool:
        if (self._command and not call.command) or (self._path and not call.paths):
            return False
        return not self._tool or _is_tool(self._tool, call.tool)

    def _holds(self, call: ToolCall, command: _Command, path: str, content: str) -> bool:
        if self._command and not self._runs(self._command, command):
            return False
        if self._path and not (path and self._path(_searchable(path))):
            return False
        if self._content and not (content and self._content(_searchable(content))):
            return False
        for name, pattern in self._input:
            value = call.input.get(name)
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if value is None or not pattern(_searchable(text)):
                return False
        unless = self._unless
        return not (
            unless and unless._may_match(call) and unless._holds(call, command, path, content)
        )

    def _runs(self, pattern: Pattern, command: _Command) -> bool:
        for text, start in command:
            if not (text and pattern(text)):
                continue
            if self._broad or not start or not (pattern(start) or pattern(start + b" ")):
                return True
        return False


class MatcherIndex:
    """Tells in one pass which of many matchers a call could match."""

    def __init__(self, specs: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        """Each matcher comes with the caller's number for it. Several may share a number."""
        self._by_tool: dict[str, set[int]] = {}
        commands: dict[str, set[int]] = {}
        paths: dict[str, set[int]] = {}
        for number, spec in specs:
            if spec.get("command"):
                commands.setdefault(spec["command"], set()).add(number)
            elif spec.get("path"):
                paths.setdefault(spec["path"], set()).add(number)
            elif any(map(spec.get, MATCHER_KEYS)):
                self._by_tool.setdefault(spec.get("tool") or ".*", set()).add(number)
        self._commands = _PatternSet(commands)
        self._paths = _PatternSet(paths)
        self._wants_files = bool(paths or self._by_tool)

    def candidates(self, call: ToolCall) -> set[int]:
        found = self._besides_commands(call)
        if not call.command:
            return found
        for command in _commands(call.command):
            for reading in command:
                found.update(self._commands.search(reading.text))
        return found

    def rough_candidates(self, call: ToolCall) -> set[int]:
        """The `candidates` and perhaps more, mostly without parsing. It suits long histories."""
        places = self._commands.screen.search(call.command) if call.command else None
        if places is None:
            return self.candidates(call)
        found = self._besides_commands(call)
        for place in places:
            found |= self._commands.numbers[place]
        return found

    def _besides_commands(self, call: ToolCall) -> set[int]:
        found: set[int] = set()
        for tool, numbers in self._by_tool.items():
            if _is_tool(tool, call.tool):
                found |= numbers
        for path in call.paths:
            found.update(self._paths.search(_searchable(path)))
        if self._wants_files:
            for _, change in file_changes(call, posixpath.normpath, outputs=True):
                found |= self._besides_commands(change)
        return found


class _PatternSet:
    def __init__(self, numbers: Mapping[str, set[int]]) -> None:
        self._patterns = list(numbers)
        self.numbers = list(numbers.values())
        self._set = re2.Set.SearchSet(_options())
        try:
            for pattern in numbers:
                self._set.Add(pattern.encode(errors="replace"))
            self._set.Compile()
        except re2.error:  # together they are too large, so each will be tried by itself
            self._set = None

    @cached_property
    def screen(self) -> CommandScreen:
        return CommandScreen(self._patterns)

    def search(self, text: bytes) -> Iterator[int]:
        places = range(len(self.numbers)) if self._set is None else self._set.Match(text)
        for place in places or ():
            yield from self.numbers[place]


def applies(
    when: Mapping[str, Any], *, harness: str, model: str, has: Callable[[str], bool]
) -> bool:
    """Whether a session is offered an entry.

    One that names a model waits until the session's model is known.
    """
    for key, value in (("harness", harness), ("os", OS_NAME)):
        if when.get(key) and not compile_pattern(when[key], whole=True)(value.encode()):
            return False
    return suits_model(when, model) and all(map(has, when.get("repo_has") or ()))


def suits_model(when: Mapping[str, Any], model: str) -> bool:
    """Whether `model` meets the `model` and `except_model` of `when`."""

    def names(key: str) -> bool:
        return bool(model and compile_pattern(when[key])(_searchable(model)))

    return (not when.get("model") or names("model")) and not (
        when.get("except_model") and names("except_model")
    )


def command_screen(*specs: Mapping[str, Any]) -> Callable[[ToolCall], bool]:
    """A quick test for searches of history: False if a call lacks the words that each of the
    matchers needs.

    It only saves parsing: a call that passes must still be matched.
    """
    wanted = [spec for spec in specs if any(map(spec.get, MATCHER_KEYS))]
    if not wanted or not all(spec.get("command") for spec in wanted):
        return lambda call: True
    screen = CommandScreen([spec["command"] for spec in wanted])
    return lambda call: bool(call.command) and screen.search(call.command) != []


#: `**` looks this deep and at this many folders, so that a huge checkout cannot hold up a session's
#: start.
GLOB_DEPTH = 4
GLOB_FOLDERS = 500


def repository_has(top: Path, glob: str) -> bool:
    """Whether a path under `top` matches `glob`. Git knows of those that a walk cannot reach."""
    before, recursive, after = glob.partition("**/")
    if not recursive:
        return any(top.glob(glob.replace("**", "*")))
    level = list(top.glob(before.rstrip("/"))) if before else [top]
    budget = GLOB_FOLDERS
    is_cut_short = False
    for _ in range(GLOB_DEPTH + 1):
        is_cut_short = is_cut_short or len(level) > budget
        level = level[:budget]
        budget -= len(level)
        if any(any(folder.glob(after.replace("**", "*"))) for folder in level):
            return True
        level = [
            child
            for folder in level
            for child in folder.glob("[!.]*/")
            if child.name != "node_modules" and not child.is_symlink()
        ]
    return (is_cut_short or bool(level)) and _git_tracks(top, glob)


def _git_tracks(top: Path, glob: str) -> bool:
    import subprocess

    # A repository's settings could name a program as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--"]
    command += [f":(glob){glob}", f":(glob){glob.rstrip('/')}/**"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, cwd=top, env=env, input=b"", capture_output=True, timeout=1)
        return bool(done.stdout)
    return False
