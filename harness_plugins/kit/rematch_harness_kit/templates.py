"""Telling a slash command's template from typed words, where a host stores the two alike."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rematch_core.api import Input

_FRONTMATTER = re.compile(r"\A---\n.*?\n---[ \t]*\n", re.DOTALL)
#: An argument's place, or a command whose output the host puts there.
_PLACEHOLDER = re.compile(r"(\$ARGUMENTS|\$@|\$\d+|\$\{[@\d][^}\n]*\}|!`[^`]*`)")
#: A person might well type a shorter text by themselves.
_SHORTEST = 40
_LARGEST_FILE = 200_000


class Template(NamedTuple):
    """A slash command, and the text that it stands for."""

    name: str
    #: Fixed text and placeholders in turn, with fixed text at both ends.
    pieces: list[str]


def as_typed(prompt: Input, templates: Iterable[Template]) -> Input:
    """The command and its arguments, if `prompt` was filled in from one of `templates`."""
    for template in templates:
        if (arguments := _arguments(template, prompt.text.strip())) is not None:
            text = " ".join([f"/{template.name}", *arguments])
            return replace(prompt, text=text, how="command", counted=False)
    return prompt


@lru_cache(maxsize=1024)
def templates_in(folder: str) -> list[Template]:
    """Those in a folder's Markdown files. It is read once in a process."""
    return templates_of(_bodies(folder))


def templates_of(bodies: Iterable[tuple[str, str]]) -> list[Template]:
    """From names and texts. The longest come first, since one may open as another does."""
    found = []
    for name, body in bodies:
        pieces = _PLACEHOLDER.split(_FRONTMATTER.sub("", body).strip())
        pieces[::2] = map(str.strip, pieces[::2])
        size = sum(map(len, pieces[::2]))
        if size >= _SHORTEST:
            found.append((size, Template(name, pieces)))
    return [template for _, template in sorted(found, reverse=True)]


def _arguments(template: Template, text: str) -> list[str] | None:
    opening, *rest = template.pieces
    if not text.startswith(opening):
        return None
    position = len(opening)
    found = []
    for placeholder, fixed in zip(rest[::2], rest[1::2], strict=True):
        if not fixed:  # what follows it has no boundary
            continue
        end = text.find(fixed, position)
        if end < 0:
            return None
        if placeholder.startswith("$"):
            found.append(text[position:end])
        position = end + len(fixed)
    # Arguments that have no place are put at the end.
    ends_with_output = rest[-1:] == [""] and rest[-2].startswith("!")
    if not ends_with_output:
        found.append(text[position:])
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def _bodies(folder: str) -> Iterator[tuple[str, str]]:
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names if name.endswith(".md")):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _LARGEST_FILE:
                    yield file.stem, file.read_text(encoding="utf-8-sig", errors="replace")
