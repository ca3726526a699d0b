"""The rules in a Markdown file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from rematch_core.api import parse_document
from rematch_plugins.authoring.audit.rules_wording import NEGATION, Clause, clauses, sentences

_DIRECTIVE = re.compile(
    rf"{NEGATION.pattern}|\b(?:always|must|should|only|prefer|make sure)\b|^\W*(?:use|run|keep|read|write|ask)\b"
    r"|必须|务必|总是|必ず|こと。?$|ください",
    re.I,
)
#: "`pnpm lint`: runs the linter" describes the repository, and asks for nothing.
_DEFINITION = re.compile(r"(?:`[^`]+`|\[[^\]]+\]\([^)]*\))\s*[:—–-]\s")
#: A list item up to this long is one rule, however many sentences it has.
_SHORT_ITEM = 200


@dataclass(frozen=True)
class Rule:
    text: str
    line: int
    #: The clauses of each sentence.
    sentences: tuple[tuple[Clause, ...], ...]


def rules_in(text: str, *, lists_too: bool) -> Iterator[Rule]:
    """Each sentence that gives a direction. With `lists_too`, so does a list item that is not a definition."""
    document = parse_document(text)
    tokens = MarkdownIt().enable("table").parse(document.body)
    for opening, token in pairwise(tokens):
        if opening.type != "paragraph_open" or not token.map:
            continue
        flat = " ".join(token.content.replace("**", "").replace("’", "'").split())
        is_item, is_definition = opening.level > 0, _DEFINITION.match(flat)
        for rule in [flat] if is_item and len(flat) <= _SHORT_ITEM else sentences(flat):
            if (lists_too and is_item and not is_definition) or _DIRECTIVE.search(rule):
                demands = (tuple(clauses(sentence)) for sentence in sentences(rule))
                yield Rule(rule, token.map[0] + document.body_line, tuple(demands))
