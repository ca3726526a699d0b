"""The rules in a Markdown file, and whether a sentence of the user's says one of them again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from rematch_core.api import parse_document
from rematch_plugins.kit.stems import stems

NEGATION = re.compile(
    r"\b(?:never|not|no|don'?t|avoid|stop|instead of|rather than|without|\w+n't)\b"
    r"|不要|别|禁止|不能|ないで|しない|使わない",
    re.I,
)
_DIRECTIVE = re.compile(
    rf"{NEGATION.pattern}|\b(?:always|must|should|only|prefer|make sure)\b|^\W*(?:use|run|keep|read|write|ask)\b"
    r"|必须|务必|总是|必ず|こと。?$|ください",
    re.I,
)
_REPROACH = re.compile(r"\b(?:why (?:did|do|are|would) you|i (?:told|said|asked)|again|you (?:forgot|keep))\b", re.I)
_QUESTION = re.compile(
    r"^\W*(?:(?:do|does|is|are|should|did) (?:we|i|it|the|this|there)|what|how|which)\b|[?？]\W*$", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
#: A clause starts at a pause, a negation or a condition.
_CLAUSE_START = re.compile(
    r"[,;:(—，、；]\s*|\s-\s|\s(?=(?:never|not|no|don'?t|do not|instead of|rather than|but"
    r"|when|if|unless|before|after|because|since|so|until)\b)",
    re.I,
)
_CONDITION = re.compile(r"\W*(?:when|if|unless|before|after|because|since|so|until|for|in|e\.g)\b", re.I)
#: Words that rules are made of, whatever they are about.
_EMPTY = frozenset(
    stems("add keep write must prefer avoid stop ever every each rather without sure dont new thing code")
)
#: A clause that is longer than this is a paste, and holds some rule's words by chance.
_LONGEST_CLAUSE = 14
_SHARE = 2 / 3


@dataclass(frozen=True)
class Clause:
    stems: frozenset[str]
    negated: bool


@dataclass(frozen=True)
class Rule:
    text: str
    line: int
    clauses: tuple[Clause, ...]


def rules_in(text: str, *, lists_too: bool) -> Iterator[Rule]:
    """Each sentence that gives a direction. In an instruction file, every list item is taken for one."""
    document = parse_document(text)
    tokens = MarkdownIt().enable("table").parse(document.body)
    for opening, token in pairwise(tokens):
        if opening.type != "paragraph_open" or not token.map:
            continue
        flat = " ".join(token.content.replace("**", "").replace("’", "'").split())
        for sentence in [flat] if opening.level and len(flat) <= 200 else sentences(flat):
            if (lists_too and opening.level) or _DIRECTIVE.search(sentence):
                found = (clause for part in sentences(sentence) for clause in _clauses(part, conditions=False))
                yield Rule(sentence, token.map[0] + document.body_line, tuple(found))


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def said_in(sentence: str) -> list[Clause]:
    """What a typed sentence asks for. A question asks for nothing, unless it is a reproach."""
    sentence = sentence.replace("’", "'")
    reproach = _REPROACH.search(sentence)
    if _QUESTION.search(sentence) and not reproach:
        return []
    clauses = [clause for clause in _clauses(sentence, conditions=True) if len(clause.stems) <= _LONGEST_CLAUSE]
    # "Why did you use npm?" is against npm.
    is_against = reproach and reproach[0].lower().startswith(("why", "you keep"))
    return [Clause(clause.stems, not clause.negated) for clause in clauses] if is_against else clauses


def is_insistent(sentence: str) -> bool:
    return bool(NEGATION.search(sentence) or _REPROACH.search(sentence) or re.search(r"\balways\b", sentence, re.I))


def overlap(rule: Rule, said: list[Clause]) -> int:
    """How many stems show that `said` repeats the rule; 0 if it does not, or says the opposite."""
    best = 0
    for ours in rule.clauses:
        for theirs in said:
            shared = len(ours.stems & theirs.stems)
            most_of_one = shared >= _SHARE * len(ours.stems) or (shared > 2 and shared >= _SHARE * len(theirs.stems))
            if ours.negated == theirs.negated and shared > 1 and most_of_one:
                best = max(best, shared)
    # "Use pnpm, not npm" has one word on each side.
    sides = [_side(rule.clauses, negated) & _side(said, negated) for negated in (False, True)]
    whole = _side(rule.clauses, False) | _side(rule.clauses, True)
    if all(sides) and sides[0] != sides[1] and 2 * len(sides[0] | sides[1]) >= len(whole):
        best = max(best, len(sides[0] | sides[1]))
    return best


def _side(clauses: Sequence[Clause], negated: bool) -> set[str]:
    return {stem for clause in clauses if clause.negated == negated for stem in clause.stems}


def _clauses(sentence: str, *, conditions: bool) -> Iterator[Clause]:
    for part in _CLAUSE_START.split(sentence):
        if (conditions or not _CONDITION.match(part)) and (found := frozenset(stems(part.lower())) - _EMPTY):
            yield Clause(found, bool(NEGATION.search(part)))
