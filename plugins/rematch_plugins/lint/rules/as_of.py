"""Rule `as-of`: a fact with no date."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby

from rematch_core.api import Entry, Finding, LintContext
from rematch_plugins.kit.units import AS_OF
from rematch_plugins.lint.markdown import Block
from rematch_plugins.lint.sources import Hit, rule, search


@rule
def check(entry: Entry, _context: LintContext) -> Iterator[Finding]:
    for fact in facts(entry):
        if not any(map(_is_date, AS_OF.findall(fact.text))):
            yield fact.finding(
                "This fact has no valid date. End it with the day it was true: (as_of YYYY-MM-DD)."
            )


def facts(entry: Entry) -> Iterator[Hit]:
    """Each list item or paragraph under a `Facts` heading."""
    with_facts = {
        id(hit.source): hit.source for hit in search(entry, r"(?i)#[ \t*]+facts\b", ["prose"])
    }
    for source in with_facts.values():
        blocks = filter(_is_part_of_a_fact, source.blocks)
        for start, parts in groupby(
            blocks, lambda block: block.start if block.item is None else block.item
        ):
            yield Hit(source, start, max(part.end for part in parts))


def _is_part_of_a_fact(block: Block) -> bool:
    if block.is_heading or not any(
        heading.strip("*: ").lower() == "facts" for heading in block.headings
    ):
        return False
    return block.item is not None or (
        block.language is None and not block.text.rstrip().endswith((":", "-->"))
    )


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
