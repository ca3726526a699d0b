"""Markdown's blocks, with what a rule needs to know about each one's surroundings."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)((?s:.){1,1000}?)(?<!`)\1(?!`)")


@dataclass(frozen=True)
class Block:
    """A paragraph, a heading or the inside of a code block.

    Positions are offsets in the whole text.
    """

    start: int
    text: str
    #: None for prose; for code, the fence's language, which may be empty.
    language: str | None = None
    is_heading: bool = False
    #: The headings above it, outermost first.
    headings: tuple[str, ...] = ()
    #: The paragraph or heading that introduces its list or its code.
    lead: str = ""
    #: Where its outermost list item starts.
    item: int | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return [
            (self.start + span.start(2), self.start + span.end(2))
            for span in CODE_SPAN.finditer(self.text)
        ]

    def span_at(self, offset: int) -> tuple[int, int] | None:
        """The inside of the inline code that holds `offset`."""
        index = bisect(self._spans, (offset + 1,)) - 1
        if index >= 0 and offset < self._spans[index][1]:
            return self._spans[index]
        return None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # A model reads HTML and link definitions as text. Underlined headings would cost a second pass
    # over each paragraph.
    return MarkdownIt("commonmark").disable(["html_block", "reference", "lheading"])


def parse_blocks(text: str, line_starts: Sequence[int]) -> Iterator[Block]:
    tokens: list[Token] = []
    _parser().block.parse(text, _parser(), {}, tokens)
    starts = [*line_starts, len(text), len(text)]
    headings: dict[str, str] = {}
    #: The latest prose at each depth of list, down to the current one.
    leads = [""]
    item = None
    for index, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        if token.type == "list_item_open":
            item = starts[first] if len(leads) == 1 else item
            leads.append("")
        elif token.type == "list_item_close":
            leads.pop()
            item = None if len(leads) == 1 else item
        elif token.type in ("fence", "code_block"):
            first += token.type == "fence"
            line_count = token.content.removesuffix("\n").count("\n") + 1
            code = text[starts[first] : starts[first + line_count]]
            language = "".join(token.info.lower().split()[:1])
            yield Block(
                starts[first], code, language, False, tuple(headings.values()), leads[-1], item
            )
        elif token.type == "inline":
            opener = tokens[index - 1]
            if is_heading := opener.type == "heading_open":
                headings = {tag: title for tag, title in headings.items() if tag < opener.tag}
                headings[opener.tag] = token.content
            prose = text[starts[first] : starts[last]]
            lead = "".join(leads[-2:-1])
            yield Block(
                starts[first], prose, None, is_heading, tuple(headings.values()), lead, item
            )
            leads[-1] = f"{token.content}:" if is_heading else token.content
