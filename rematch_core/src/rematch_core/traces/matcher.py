"""The matcher: one description of a tool call, used for triggers, mistakes and hooks."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import re2

from rematch_core.base.errors import RematchError
from rematch_core.shell import simple_commands
from rematch_core.traces.records import ToolCall

MATCHER_KEYS = ("tool", "command", "path", "content", "input", "unless")
#: A longer field is searched in its first and last half of this many characters.
FIELD_LIMIT = 64_000
#: RE2's time is at worst the text's length times the program's size, so both are bounded.
PROGRAM_LIMIT = 2_000
OS_NAME = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)

Pattern = Callable[[bytes], object]


class BadPattern(RematchError):
    pass


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str, *, whole: bool = False) -> Pattern:
    """A test for UTF-8 text. It searches, or with `whole` must cover all of the text."""
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    source = pattern.encode(errors="replace")
    try:
        compiled = re2.compile(source, options)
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


def _commands(line: str) -> tuple[bytes, ...]:
    return (_short_commands if len(line) < _SHORT_LINE else _long_commands)(line)


def _read_commands(line: str) -> tuple[bytes, ...]:
    texts = dict.fromkeys(command.text for command in simple_commands(line))
    return tuple(map(_searchable, texts)) or (b"",)


# Counting tries every entry on each of a session's calls, so ordinary lines are remembered by the
# thousand.
_SHORT_LINE = 1000
_short_commands = lru_cache(4096)(_read_commands)
_long_commands = lru_cache(8)(_read_commands)


class Matcher:
    """All keys must hold.

    `unless` is tried on the same simple command and the same path as the rest.
    """

    def __init__(self, spec: Mapping[str, Any]) -> None:
        self._tool = compile_pattern(spec["tool"], whole=True) if spec.get("tool") else None
        self._command, self._path, self._content = (
            compile_pattern(spec[key]) if spec.get(key) else None
            for key in ("command", "path", "content")
        )
        self._input = [
            (name, compile_pattern(pattern)) for name, pattern in (spec.get("input") or {}).items()
        ]
        self._unless = Matcher(spec["unless"]) if spec.get("unless") else None
        #: False for a predicate with no matcher keys, which says nothing about calls.
        self.describes_calls = any(spec.get(key) for key in MATCHER_KEYS)

    def matches(self, call: ToolCall) -> bool:
        if self._command and not call.command:
            return False
        paths = [_searchable(path) for path in call.paths] or [b""]
        for command in _commands(call.command) if call.command else (b"",):
            for path in paths:
                if self._holds(call, command, path):
                    return True
        return False

    def _holds(self, call: ToolCall, command: bytes, path: bytes) -> bool:
        if self._command and not (command and self._command(command)):
            return False
        if self._path and not (path and self._path(path)):
            return False
        if self._tool and not self._tool(_searchable(call.tool)):
            return False
        if self._content and not (call.content and self._content(_searchable(call.content))):
            return False
        for name, pattern in self._input:
            value = call.input.get(name)
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if value is None or not pattern(_searchable(text)):
                return False
        return not (self._unless and self._unless._holds(call, command, path))


def patterns_in(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each (key, pattern) of a matcher or predicate, nested ones included."""
    for key in ("tool", "command", "path", "content", "harness", "model", "except_model", "os"):
        if isinstance(spec.get(key), str):
            yield key, spec[key]
    yield from ((f"input.{name}", pattern) for name, pattern in (spec.get("input") or {}).items())
    if spec.get("unless"):
        yield from ((f"unless.{key}", pattern) for key, pattern in patterns_in(spec["unless"]))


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
    def names(key: str) -> bool:
        return bool(model and compile_pattern(when[key])(_searchable(model)))

    return (not when.get("model") or names("model")) and not (
        when.get("except_model") and names("except_model")
    )


def command_screen(*specs: Mapping[str, Any]) -> Callable[[ToolCall], bool]:
    """A quick test for searches of history: False if a call lacks the words that each of the
    matchers needs.

    It saves parsing, and can miss a command whose words are parted by a redirection, so no live
    decision rests on it.
    """
    wanted = [spec for spec in specs if any(map(spec.get, MATCHER_KEYS))]
    if not wanted or not all(spec.get("command") for spec in wanted):
        return lambda call: True
    screen = re2.Filter()
    for spec in wanted:
        screen.Add(spec["command"].encode(errors="replace"))
    screen.Compile()

    def passes(call: ToolCall) -> bool:
        line = call.command.encode(errors="replace")
        bare = b" ".join(line.translate(None, b"\\\"'").split())
        return bool(
            line
            and screen.Match(line if bare == line else b"%b\n%b" % (line, bare), potential=True)
        )

    return passes


#: `**` looks this deep and at this many folders, so that a huge checkout cannot hold up a session's
#: start.
GLOB_DEPTH = 4
GLOB_FOLDERS = 500


def repository_has(top: Path, glob: str) -> bool:
    before, recursive, after = glob.partition("**/")
    if not recursive:
        return any(top.glob(glob.replace("**", "*")))
    level = list(top.glob(before.rstrip("/"))) if before else [top]
    budget = GLOB_FOLDERS
    for _ in range(GLOB_DEPTH + 1):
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
    return False
