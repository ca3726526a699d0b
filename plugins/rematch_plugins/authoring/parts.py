"""Cutting Markdown into parts small enough to retrieve."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from textwrap import shorten
from urllib.parse import unquote

from markdown_it import MarkdownIt

from rematch_core.api import Json, one_line, slug
from rematch_plugins.authoring.links import anchor, is_relative, relink
from rematch_plugins.kit.units import LONGEST_UNIT, SECTION

#: Two parts of this size fit into one retrieval.
PART_BYTES = 2700
#: Sections are joined so that there are about this many at most, since an entry holds only so many
#: files.
_MOST_SECTIONS = 200
#: A cut's rank is a heading's level, then `_BLOCK` plus a block's depth. Inside a paragraph is the
#: last resort.
_BLOCK = 7
_LINE = 1000
_DEFINITIONS = "\n<!-- Link definitions from other parts -->\n\n"


@dataclass(frozen=True)
class Part:
    file: str
    #: The headings that it stands under, outermost first.
    headings: tuple[str, ...]
    #: Its lines in the body, from 0.
    lines: range
    text: str


class _Outline:
    def __init__(self, body: str) -> None:
        self.lines = re.findall(r"[^\n]*\n|[^\n]+", body)
        self._offsets = [0, *accumulate(len(line.encode()) for line in self.lines)]
        self.headings: dict[int, tuple[int, str]] = {}
        self._ranks: dict[int, int] = {}
        self._content: list[int] = []
        found: Json = {}
        tokens = MarkdownIt().parse(body, found)
        self.references: Json = found.get("references", {})
        for position, token in enumerate(tokens):
            if not token.map or token.type == "inline":
                continue
            start, end = token.map
            if token.type == "heading_open" and not token.level:
                self.headings[start] = (
                    int(token.tag[1]),
                    " ".join(tokens[position + 1].content.split()),
                )
                self._ranks[start] = int(token.tag[1])
            elif token.type != "hr":
                self._ranks.setdefault(start, _BLOCK + token.level)
                self._content.append(start)
            if token.type == "paragraph_open" and self.size(start, end) > LONGEST_UNIT - 500:
                self._ranks |= dict.fromkeys(range(start + 1, end), _LINE)
        self._cuts = sorted(self._ranks)

    def size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start]

    def first_content(self, start: int) -> int:
        """The first line from `start` on that opens something other than a heading or a rule."""
        position = bisect_left(self._content, start)
        if position < len(self._content):
            return self._content[position]
        return len(self.lines)

    def cut(self, start: int, end: int) -> list[int]:
        """The first line of each part. A heading stays with what follows it."""
        first_cut = bisect_right(self._cuts, self.first_content(start))
        inside = self._cuts[first_cut : bisect_left(self._cuts, end)]
        inside = [line for line in inside if self.first_content(line) < end]
        if self.size(start, end) <= PART_BYTES or not inside:
            return [start]
        rank = min(self._ranks[line] for line in inside)
        edges = [start, *(line for line in inside if self._ranks[line] == rank), end]
        pieces = [line for first, last in pairwise(edges) for line in self.cut(first, last)]
        enough = PART_BYTES if rank >= _BLOCK else self._offsets[-1] // _MOST_SECTIONS
        starts = [start]
        for first, last in pairwise([*pieces[1:], end]):
            has_content = self.first_content(starts[-1]) < first
            if has_content and self.size(starts[-1], last) > min(enough, PART_BYTES):
                starts.append(first)
        return starts

    def paths(self, starts: list[int]) -> Iterator[tuple[str, ...]]:
        trail: dict[int, str] = {}
        waiting = sorted(self.headings, reverse=True)
        for start in starts:
            while waiting and waiting[-1] <= self.first_content(start):
                level, title = self.headings[waiting.pop()]
                trail = {above: text for above, text in trail.items() if above < level} | {
                    level: title
                }
            yield tuple(
                one_line(re.sub(r"\]\([^)]*\)|[\[\]]", "", title), 100) for title in trail.values()
            )


def cut_body(body: str, taken: Collection[str] = ()) -> list[Part]:
    """`body` has LF line ends.

    The parts are files under `units/`, and none has a name that is `taken`.
    """
    outline = _Outline(body)
    starts = outline.cut(0, len(outline.lines))
    paths = list(outline.paths(starts))
    names = [_name(number, len(starts), path, taken) for number, path in enumerate(paths, 1)]
    homes = {name: bisect_right(starts, line) - 1 for name, line in _anchors(outline)}

    def moved(line: int, target: str) -> str:
        if is_relative(target):
            return f"../{target}"
        home = homes.get(unquote(target[1:]).lower()) if target.startswith("#") else None
        if home is None:
            return target
        return names[home] + target

    lines = re.findall(r"[^\n]*\n|[^\n]+", relink(body, moved))
    parts = []
    for name, path, (start, end) in zip(names, paths, pairwise([*starts, len(lines)]), strict=True):
        text = "".join(lines[start:end])
        words = " ".join(text.upper().split())
        elsewhere = [
            ref["map"] for label, ref in outline.references.items() if f"[{label}]" in words
        ]
        needed = [
            "".join(lines[first:last]).strip() + "\n"
            for first, last in elsewhere
            if not start <= first < end
        ]
        # Above the text, which may end in a fence that never closes.
        definitions = _DEFINITIONS + "".join(needed).replace("\n\n", "\n") if needed else ""
        header = f"{SECTION}{' > '.join(path) or 'Opening'}\n{definitions}\n"
        parts.append(Part(f"units/{name}", path, range(start, end), header + text))
    return parts


def _name(number: int, count: int, path: tuple[str, ...], taken: Collection[str]) -> str:
    words = slug(path[-1] if path else "opening").replace("-", " ")
    title = shorten(words, 32, placeholder="").replace(" ", "-") or "part"
    name = f"{number:0{max(2, len(str(count)))}}-{title}"
    while f"units/{name}.md" in taken:
        name += "-new"
    return f"{name}.md"


def _anchors(outline: _Outline) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for line, (_, title) in outline.headings.items():
        name = anchor(title)
        yield f"{name}-{seen[name]}" if seen[name] else name, line
        seen[name] += 1
    for line, text in enumerate(outline.lines):
        for name in re.findall(r"""<\w+ [^<>]*?\b(?:id|name)=["']([^"']+)""", text):
            yield name.lower(), line
