"""The lines of an instruction file: a list item, a table's row, a line of prose or of code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from markdown_it import MarkdownIt

from rematch_core.api import parse_document, redact
from rematch_plugins.reflection.embedded.conditions import turns_or_limits
from rematch_plugins.reflection.instructions import join_exceptions

_ENDS_A_SENTENCE = re.compile(r"[.!?。！？]\W{0,2}$")
_CHECKBOX = re.compile(r"^\[[ x]\] ")
_COMMENTED_OR_STRUCK = re.compile(r"<!--.*?-->|~~.*?~~")


class Form(Enum):
    HEADING = auto()
    PROSE = auto()
    ROW = auto()
    CODE = auto()


@dataclass(frozen=True)
class Line:
    number: int
    #: The number of the last line that carries it on.
    last: int
    text: str
    form: Form
    #: The headings that it is under, outermost first, without the file's title.
    heading: str = ""
    #: For an item of a list: the words that open the list, as "Before a release:" does.
    lead: str = ""


def lines_in(text: str) -> Iterator[Line]:
    document = parse_document(text)
    raw = document.body.split("\n")
    by_level: dict[str, str] = {}
    headings = ""
    leads: dict[int, str] = {}
    body = join_exceptions(document.body, "\n    ")  # rows keep their numbers
    tokens = MarkdownIt().enable("table").parse(body)
    first_heading = next((token for token in tokens if token.type == "heading_open"), None)
    for token, following in pairwise([*tokens, *tokens[:1]]):
        if not token.map:
            continue
        start = token.map[0] + document.body_line
        if token.type == "heading_open":
            heading = _flat(following.content)
            leads.clear()
            by_level = {tag: words for tag, words in by_level.items() if tag < token.tag}
            yield Line(start, start, heading, Form.HEADING, " > ".join(by_level.values()))
            if not (token is first_heading and _is_a_title(token.tag, heading)):
                by_level[token.tag] = heading
            headings = " > ".join(by_level.values())
        elif token.type == "tr_open":
            yield Line(start, start, _flat(raw[token.map[0]]), Form.ROW, headings)
        elif token.type in ("fence", "code_block"):
            first = start + 1 if token.type == "fence" else start
            for number, code in enumerate(token.content.split("\n"), first):
                if code.strip():
                    yield Line(number, number, _flat(code), Form.CODE, headings)
        elif token.type in ("paragraph_open", "html_block"):
            content = following.content if token.type == "paragraph_open" else token.content
            leads = {level: lead for level, lead in leads.items() if level < token.level}
            lead = " ".join(leads.values())
            for first, last, words in _unwrapped(content, start, is_item=token.level > 0):
                yield Line(first, last, words, Form.PROSE, headings, lead)
                if words.rstrip("*_").endswith((":", "：")):
                    leads[token.level] = words


def _is_a_title(tag: str, first_heading: str) -> bool:
    return tag == "h1" and not turns_or_limits(first_heading)


def _unwrapped(paragraph: str, start: int, *, is_item: bool) -> Iterator[tuple[int, int, str]]:
    """Outside a list, people also write one rule to a line with nothing between them."""
    if paragraph.startswith("<!--") and "-->" not in paragraph.partition("\n")[0]:
        return
    rows = paragraph.rstrip("\n").split("\n")
    first = 0
    for at, row in enumerate(rows):
        if at == len(rows) - 1 or (not is_item and _ENDS_A_SENTENCE.search(row)):
            if words := _flat(_COMMENTED_OR_STRUCK.sub("", " ".join(rows[first : at + 1]))):
                yield start + first, start + at, _CHECKBOX.sub("", words)
            first = at + 1


def _flat(text: str) -> str:
    return " ".join(redact(text).split())
