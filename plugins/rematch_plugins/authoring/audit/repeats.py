"""Whether the user said a written rule again.

It goes by shared words, and prefers a miss to a false alarm.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from rematch_core.api import FLAG_THRESHOLD, Exchange
from rematch_plugins.authoring.audit.rules import Clause, Rule, clauses, sentences

_REPROACH = re.compile(
    r"\b(?:why (?:did|do|are|would) you|i (?:told|said|asked)|again|you (?:forgot|keep))\b", re.I
)
_QUESTION = re.compile(
    r"^\W*(?:(?:do|does|is|are|should|did) (?:we|i|it|the|this|there)|what|how|which)\b|[?？]\W*$",
    re.I,
)
#: What follows this many characters of a prompt is a paste, and so is most of a prompt that is
#: three times as long.
_OPENING = 400
_PASTE = 1200
_PASTED_LINE = re.compile(r"[$>➜❯]\s")
#: In stems.
_SHORT_SENTENCE = 14
_MOST = 2 / 3


class Repeats:
    def __init__(self, rules: Sequence[Rule], flag: Callable[..., float]) -> None:
        self._rules = rules
        self._flag = flag
        self._by_stem: defaultdict[str, set[int]] = defaultdict(set)
        for number, rule in enumerate(rules):
            clauses_of_rule = [clause for sentence in rule.sentences for clause in sentence]
            for stem in {stem for clause in clauses_of_rule for stem in clause.stems}:
                self._by_stem[stem].add(number)

    def in_exchange(self, exchange: Exchange) -> dict[int, str]:
        """For each rule that the input repeats, by its position, the sentence that does."""
        if exchange.opening or len(exchange.input.text) > _PASTE:
            return {}
        found = {}
        for sentence in sentences(exchange.input.text[:_OPENING].replace("’", "'")):
            said = _demands(sentence)
            for number in self._candidates(said):
                matched = [
                    clause
                    for written in self._rules[number].sentences
                    for clause in _repeating(written, said)
                ]
                # Asking for something is often just the next task. Forbidding it, or reproaching,
                # is not.
                insists = _REPROACH.search(sentence) or any(clause.negated for clause in matched)
                if matched and (insists or self._is_flagged(exchange)):
                    found[number] = sentence
        return found

    def _candidates(self, said: list[Clause]) -> set[int]:
        """The rules that share two stems with it."""
        once: set[int] = set()
        twice: set[int] = set()
        for stem in {stem for clause in said for stem in clause.stems} & self._by_stem.keys():
            twice |= once & self._by_stem[stem]
            once |= self._by_stem[stem]
        return twice

    def _is_flagged(self, exchange: Exchange) -> bool:
        return (
            self._flag(exchange.input.text, exchange.prev, interrupted=exchange.interrupted)
            >= FLAG_THRESHOLD
        )


def _demands(sentence: str) -> list[Clause]:
    """What a typed sentence asks for. A question asks for nothing, unless it is a reproach."""
    reproach = _REPROACH.search(sentence)
    if _PASTED_LINE.match(sentence) or (_QUESTION.search(sentence) and not reproach):
        return []
    said = list(clauses(sentence))
    # "Why did you use npm?" is against npm.
    is_against = reproach and reproach[0].lower().startswith(("why", "you keep"))
    if not is_against:
        return said
    return [replace(clause, negated=not clause.negated) for clause in said]


def _repeating(written: Sequence[Clause], said: Sequence[Clause]) -> Iterator[Clause]:
    """The clauses of `said` that repeat a written sentence. One that says the opposite does not."""
    wanted = _side(written, negated=False)
    forbidden = _side(written, negated=True)
    pro = wanted & _side(said, negated=False)
    contra = forbidden & _side(said, negated=True)
    for ours, theirs in product(written, said):
        # A clause may be one item of a list, or an aside. A short sentence's prohibition is
        # neither.
        if ours.negated:
            is_the_point = len(wanted | forbidden) <= _SHORT_SENTENCE
        else:
            is_the_point = 2 * len(pro) >= len(wanted)
        if is_the_point and _are_alike(ours, theirs):
            yield theirs
    # "Use pnpm, not npm" has only one word on each side.
    if pro and contra and pro != contra and 2 * len(pro | contra) >= len(wanted | forbidden):
        yield from said


def _are_alike(ours: Clause, theirs: Clause) -> bool:
    """They share half of what was typed and most of what was written, or three stems
    that are most of the first.
    """
    shared = len(ours.stems & theirs.stems)
    if ours.negated != theirs.negated or shared < 2 or 2 * shared < len(theirs.stems):
        return False
    return shared >= _MOST * len(ours.stems) or (shared > 2 and shared >= _MOST * len(theirs.stems))


def _side(sentence: Sequence[Clause], *, negated: bool) -> set[str]:
    return {stem for clause in sentence if clause.negated == negated for stem in clause.stems}
