"""The rules in a Markdown file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from rematch_core.api import parse_document
from rematch_plugins.kit.stems import stems

NEGATION = re.compile(
    r"\b(?:never|not|no|don'?t|avoid|stop|instead of|rather than|without|\w+n't)\b"
    r"|不要|[别別]|禁止|不能|ないで|しない|使わない",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
#: A clause starts at a pause, a negation or a condition.
_CLAUSE_START = re.compile(
    r"[,;:(—，、；]\s*|\s-\s|\s(?=(?:never|not|no|don'?t|do not|instead of|rather than|but"
    r"|when|if|unless|before|after|because|since|so|until)\b)",
    re.I,
)
_CONDITION = re.compile(
    r"\W*(?:when|if|unless|before|after|because|since|so|until|for|in|e\.g)\b", re.I
)
#: A link's target, a URL, and the folders of a path, which would each count as several words.
_PLACES = re.compile(r"\]\([^)]*\)|\w+://\S+|(?<![\w./-])(?:[\w.-]*/)+(?=[\w*-]*\.\w)|\.md\b")
#: Words that rules are made of, whatever they are about.
_EMPTY = frozenset(
    stems(
        "add keep write must prefer avoid stop ever every each rather without sure dont "
        "new thing code"
    )
)

_DIRECTIVE = re.compile(
    rf"{NEGATION.pattern}|\b(?:always|must|should|only|prefer|make sure)\b|"
    r"^\W*(?:use|run|keep|read|write|ask)\b"
    r"|必须|务必|总是|必ず|こと。?$|ください",
    re.I,
)
#: "`pnpm lint`: runs the linter" describes the repository, and asks for nothing.
_DEFINITION = re.compile(r"(?:`[^`]+`|\[[^\]]+\]\([^)]*\))\s*[:—–-]\s")
#: A list item up to this long is one rule, however many sentences it has.
_SHORT_ITEM = 200


@dataclass(frozen=True)
class Clause:
    stems: frozenset[str]
    negated: bool


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def clauses(sentence: str) -> Iterator[Clause]:
    """Those that say what to do, and not when or why."""
    for part in _CLAUSE_START.split(_PLACES.sub(" ", sentence)):
        if not _CONDITION.match(part) and (found := frozenset(stems(part.lower())) - _EMPTY):
            yield Clause(found, bool(NEGATION.search(part)))


@dataclass(frozen=True)
class Rule:
    text: str
    line: int
    #: The clauses of each sentence.
    sentences: tuple[tuple[Clause, ...], ...]


def rules_in(text: str, *, lists_too: bool) -> Iterator[Rule]:
    """Each sentence that gives a direction.

    With `lists_too`, so does a list item that is not a definition.
    """
    document = parse_document(text)
    tokens = MarkdownIt().enable("table").parse(document.body)
    for opening, token in pairwise(tokens):
        if opening.type != "paragraph_open" or not token.map:
            continue
        flat = " ".join(token.content.replace("**", "").replace("’", "'").split())
        is_item = opening.level > 0
        is_definition = _DEFINITION.match(flat)
        is_one_rule = is_item and len(flat) <= _SHORT_ITEM
        texts = [flat] if is_one_rule else sentences(flat)
        for rule in texts:
            if (lists_too and is_item and not is_definition) or _DIRECTIVE.search(rule):
                demands = (tuple(clauses(sentence)) for sentence in sentences(rule))
                yield Rule(rule, token.map[0] + document.body_line, tuple(demands))
