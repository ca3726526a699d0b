"""Sentences as clauses of stems, so that a written rule and a typed one can be compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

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
_CONDITION = re.compile(r"\W*(?:when|if|unless|before|after|because|since|so|until|for|in|e\.g)\b", re.I)
#: A link's target, a URL, and the folders of a path, which would each count as several words.
_PLACES = re.compile(r"\]\([^)]*\)|\w+://\S+|(?<![\w./-])(?:[\w.-]*/)+(?=[\w*-]*\.\w)|\.md\b")
#: Words that rules are made of, whatever they are about.
_EMPTY = frozenset(
    stems("add keep write must prefer avoid stop ever every each rather without sure dont new thing code")
)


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
