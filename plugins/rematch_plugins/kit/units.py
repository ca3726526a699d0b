"""The smallest pieces of an entry that can be retrieved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from rematch_core.api import SKILL, Entry

#: The headings under which a skill lists its units.
UNIT_HEADINGS = ("laws", "facts", "lessons")

#: Finds the date on which a fact was last known to hold.
AS_OF = re.compile(r"\(as_of\s+(\d{4}-\d\d-\d\d)\)")

#: A split skill's table of contents. It names every subject, so it would match every prompt.
INDEX = "units/00-index.md"
#: How a part of a split skill begins. Its headings follow.
SECTION = "Section: "
#: A longer unit does not fit into `retrieve`'s default budget.
LONGEST_UNIT = 5700


@dataclass(frozen=True)
class Unit:
    """One law, fact or lesson, or one file under `units/`."""

    file: str
    #: "laws", "facts" or "lessons" for a list item; empty for a file under `units/`.
    heading: str
    text: str


def units_of(entry: Entry) -> list[Unit]:
    """The units of a skill."""
    files = [
        Unit(path, "", entry.document(path).body.strip()) for path in entry.units if path != INDEX
    ]
    return [*_list_items(entry.document().body), *(unit for unit in files if unit.text)]


def _list_items(body: str) -> Iterator[Unit]:
    lines = body.split("\n")
    tokens = MarkdownIt().parse(body)
    heading = ""
    for position, token in enumerate(tokens):
        if token.type == "heading_open" and token.tag in ("h1", "h2"):
            heading = tokens[position + 1].content.strip().lower()
        elif (
            token.type == "list_item_open"
            and token.level == 1
            and token.map
            and heading in UNIT_HEADINGS
        ):
            text = "\n".join(lines[token.map[0] : token.map[1]]).strip()
            if text := text.removeprefix(token.info + token.markup).strip():
                yield Unit(SKILL, heading, text)
