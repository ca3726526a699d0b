"""An entry as pieces of text to search.

Whole texts are searched only with RE2, whose time is linear.
"""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, wraps
from itertools import accumulate, islice
from typing import Any, Literal

import re2

from rematch_core.api import AGENT, SKILL, SPEC, Entry, Finding, LintContext
from rematch_plugins.lint.markdown import Block, parse_blocks
from rematch_plugins.lint.spec_strings import key_line, spec_strings

#: `prose` is Markdown that a model reads, `code` a script in any language but shell, and `data` all
#: else.
Kind = Literal["prose", "shell", "code", "pattern", "data"]
Check = Callable[[Entry, LintContext], Iterable[Finding]]
#: What can instruct an agent or run.
ACTIVE: tuple[Kind, ...] = ("prose", "shell", "code")
FINDINGS_LIMIT = 50
#: Past these, judging each place would take many seconds: the matches of one pattern, and lines of
#: Markdown.
HITS_LIMIT = 5_000
LINES_LIMIT = 60_000
#: How many characters on each side of a hit are read to judge it.
REACH = 300


class TooMuchText(Exception):
    """Carries the finding that says where a rule had to stop."""


@dataclass(frozen=True)
class Source:
    file: str
    text: str
    kind: Kind
    first_line: int = 1
    #: Read out of a JSON or YAML string, so its own lines are not the file's.
    decoded: bool = False

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]

    @cached_property
    def blocks(self) -> list[Block]:
        if self.kind == "prose" and len(self.line_starts) > LINES_LIMIT:
            raise TooMuchText(
                self.finding(
                    0, f"A file of over {LINES_LIMIT:,} lines cannot be checked. Split it."
                )
            )
        if self.kind != "prose":
            return []
        return list(parse_blocks(self.text, self.line_starts))

    def finding(self, offset: int, message: str) -> Finding:
        below = 0 if self.decoded else bisect(self.line_starts, offset) - 1
        return Finding(message, self.file, self.first_line + below)


@dataclass(frozen=True)
class Hit:
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def before(self) -> str:
        """What precedes it on its line, within reach."""
        return self.source.text[max(0, self.start - REACH) : self.start].rpartition("\n")[2]

    @property
    def after(self) -> str:
        return self.source.text[self.end : self.end + REACH].partition("\n")[0]

    @cached_property
    def block(self) -> Block | None:
        blocks = self.source.blocks
        index = bisect(blocks, self.start, key=lambda block: block.start) - 1
        if index >= 0 and self.start < blocks[index].end:
            return blocks[index]
        return None

    @property
    def in_code_block(self) -> bool:
        return self.block is not None and self.block.language is not None

    @property
    def span(self) -> "Hit | None":
        """The inline code that it starts in."""
        inside = self.block.span_at(self.start) if self.block and not self.in_code_block else None
        if not inside:
            return None
        return Hit(self.source, *inside)

    @property
    def in_comment(self) -> bool:
        is_code = self.source.kind != "prose" or self.in_code_block
        return is_code and bool(re.match(r"\s*(?:#|//|/\*|\* )", self.before))

    def finding(self, message: str) -> Finding:
        return self.source.finding(self.start, message)


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern)


def search(
    entry: Entry, pattern: str, kinds: Iterable[Kind] = (), *, limit: int | None = HITS_LIMIT
) -> Iterator[Hit]:
    """Each match in the sources of these kinds, or in all.

    If the pattern has a group, the hit is that.
    """
    compiled = _compiled(pattern)
    chosen = (source for source in sources(entry) if not kinds or source.kind in kinds)
    hits = (
        Hit(source, *match.span(compiled.groups))
        for source in chosen
        for match in compiled.finditer(source.text)
    )
    yield from islice(hits, limit)
    if unread := next(hits, None):
        raise TooMuchText(
            unread.finding(f"There are over {HITS_LIMIT:,} places to check. Split the entry.")
        )


def rule(check: Check) -> Check:
    """Drop repeats, and stop at a number of findings that a person or an editor can still read."""

    @wraps(check)
    def limited(entry: Entry, context: LintContext) -> list[Finding]:
        found: dict[tuple[str, int, str], Finding] = {}
        try:
            for finding in check(entry, context):
                found[finding.file, finding.line, finding.message] = finding
                if len(found) == FINDINGS_LIMIT:
                    break
        except TooMuchText as stop:
            return [*found.values(), *stop.args]
        return [found[key] for key in sorted(found)]

    return limited


_latest: tuple[Entry, list[Source]] | None = None


def sources(entry: Entry) -> list[Source]:
    """The rules run one after another on the same entry, and share its parsed text."""
    global _latest
    latest = _latest
    if latest is None or latest[0] is not entry:
        _latest = latest = (
            entry,
            [source for path in sorted(entry.files) for source in _read(entry, path)],
        )
    return latest[1]


def _read(entry: Entry, path: str) -> Iterator[Source]:
    if path == SPEC:
        for string in spec_strings(entry):
            kind: Kind = "data"
            if string.is_pattern:
                kind = "pattern"
            elif string.keys[0] == "hook":
                kind = "prose"
            yield _decoded(path, string.value, kind, string.line)
    elif path in (SKILL, AGENT):
        yield from _read_document(entry, path)
    elif path.endswith(".md"):
        yield Source(path, entry.text(path), "prose")
    elif path.startswith("scripts/"):
        yield Source(path, entry.text(path), "shell" if entry.language(path) == "shell" else "code")
    else:
        yield Source(path, entry.text(path), "data")


def _read_document(entry: Entry, path: str) -> Iterator[Source]:
    document = entry.document(path)
    header = entry.text(path).removesuffix(document.body)
    name = re.compile(r"(?m)^name: *[\w-]+$")
    if found := name.search(header):
        yield Source(path, found[0], "data", key_line(header, "name"))
    # With YAML's indentation and quoting taken off, the header reads as prose and keeps its lines.
    yield Source(path, re.sub(r"(?m)^[ \t]+|(?<=\w)'(?='\w)", "", name.sub("", header)), "prose")
    if "\\" in header:
        yield _decoded(
            path, document.text_field("description"), "prose", key_line(header, "description")
        )
    yield Source(path, document.body, "prose", document.body_line)


def _decoded(path: str, text: str, kind: Kind, line: int) -> Source:
    """An escape can spell half a surrogate pair, which RE2 cannot be given."""
    return Source(path, text.encode(errors="replace").decode(), kind, line, decoded=True)
