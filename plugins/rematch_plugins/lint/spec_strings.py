"""The strings of `entry.json`, each with its place."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rematch_core.api import SPEC, Entry, MatcherSpec, parse_object


@dataclass(frozen=True)
class SpecString:
    #: The keys that lead to it, such as `("hook", "match", "command")`.
    keys: tuple[str, ...]
    value: str
    line: int

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def in_matcher(self) -> bool:
        if self.keys[0] in ("when", "mistake"):
            below = self.keys[1:2]
        elif self.keys[0] in ("omission", "hook"):
            below = self.keys[2:3]
        else:
            return False
        return any(key in MatcherSpec.model_fields for key in below)

    @property
    def is_pattern(self) -> bool:
        return self.in_matcher or (self.keys[0] == "when" and self.keys[1] != "repo_has")


def spec_strings(entry: Entry) -> list[SpecString]:
    lines: dict[str, deque[int]] = defaultdict(deque)
    for number, line in enumerate(entry.text(SPEC).split("\n"), 1):
        for token in re.finditer(r'("(?:[^"\\]|\\.)*+")(\s*:)?', line):
            # A file in UTF-16 is valid JSON, but its text is unreadable here.
            with suppress(ValueError):
                if not token[2]:
                    lines[json.loads(token[1])].append(number)
    return [
        SpecString(keys, value, lines[value].popleft() if lines[value] else 1)
        for keys, value in _walk(parse_object(entry.files.get(SPEC, b"{}"), SPEC), ())
    ]


def key_line(text: str, key: str) -> int:
    """The line on which a JSON or YAML key is first set, else 1."""
    found = re.search(rf"""(?m)(?:^|["']){re.escape(key)}["']?[ \t]*:""", text)
    if not found:
        return 1
    return text.count("\n", 0, found.start()) + 1


def _walk(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _walk(inner, (*keys, key))
    elif isinstance(value, list):
        for inner in value:
            yield from _walk(inner, keys)
