"""Finds the families of cues in a prompt.

The cues are in languages/, in the notation of docs/reference/flagging.md.
"""

import os
from collections.abc import Iterator
from functools import cache

from rematch_plugins.reflection.flagger.prose import fold, split

GAP = 6  # tokens that "~" may skip
SENTENCE_ENDS = frozenset(".?")
CLAUSE_ENDS = frozenset(".?,")

Cue = tuple[str, str, list[str]]  # family, anchor, the slots after the first

_SCRIPTS = (
    ("ko", "\uac00", "\ud7a3"),
    ("ja", "\u3041", "\u30ff"),
    ("zh", "\u4e00", "\u9fff"),
    ("ru", "\u0430", "\u044f"),
)


def families(tokens: list[str]) -> set[str]:
    """Return the names of the cue families that occur in the tokens."""
    tokens = [*tokens, "."]
    return {family for language in _languages(tokens) for family in _scan(tokens, language)}


def _languages(tokens: list[str]) -> list[str]:
    """Name the languages to try. Ties are all tried: two words seldom settle the language."""
    words = set(tokens)
    foreign = [word for word in words if not word.isascii()]
    for language, first, last in _SCRIPTS:
        if any(first <= word[0] <= last for word in foreign):
            return [language, "en"]
    votes = {language: len(words & common) for language, common in _common_words().items()}
    most = max(votes.values())
    return [language for language, count in votes.items() if count == most]


def _read(name: str) -> list[tuple[str, str]]:
    with open(
        os.path.join(os.path.dirname(__file__), "languages", f"{name}.txt"), encoding="utf-8"
    ) as file:
        lines = fold(file.read()).splitlines()
    return [(key, rest) for key, _, rest in (line.partition(": ") for line in lines) if rest]


@cache
def _common_words() -> dict[str, frozenset[str]]:
    return {language: frozenset(words.split()) for language, words in _read("latin")}


@cache
def _index(language: str) -> dict[str, list[tuple[list[str], Cue]]]:
    """Map each token to the cues that may start with it, each with the tokens of its first slot."""
    index: dict[str, list[tuple[list[str], Cue]]] = {}
    for family, line in _read(language):
        for notation in line.split("; "):
            slots = notation.split()
            anchor = slots.pop(0) if slots[0] in ("^", "^^") else ""
            cue = (family, anchor, slots[1:])
            for choice in slots[0].split("/"):
                words = _words(choice)
                index.setdefault(words[0], []).append((words, cue))
    return index


def _words(choice: str) -> list[str]:
    return choice.split("_") if choice.isascii() else split(choice.replace("_", " "))


@cache
def _choices(slot: str) -> dict[str, list[list[str]]]:
    by_first: dict[str, list[list[str]]] = {}
    for words in map(_words, slot.split("/")):
        by_first.setdefault(words[0], []).append(words)
    return by_first


def _scan(tokens: list[str], language: str) -> Iterator[str]:
    """Yield the family of each cue.

    An idiom hides its words; a filler leaves the clause unstarted.
    """
    index = _index(language)
    anchors = {"", "^", "^^"}
    at = 0
    while at < len(tokens):
        ends = _cues_at(tokens, at, index[tokens[at]], anchors) if tokens[at] in index else {}
        if "idiom" not in ends:
            yield from ends
        if tokens[at] in CLAUSE_ENDS:
            anchors.add("^")
        elif "idiom" in ends or "filler" not in ends:
            anchors = {""}
        at = ends.get("idiom") or ends.get("filler") or at + 1


def _cues_at(
    tokens: list[str], at: int, candidates: list[tuple[list[str], Cue]], anchors: set[str]
) -> dict[str, int]:
    """Map the family of each cue that starts at `at` to where it ends."""
    ends = {}
    for words, (family, anchor, slots) in candidates:
        after = at + len(words)
        if (
            anchor in anchors
            and tokens[at:after] == words
            and (end := _match(tokens, after, slots))
        ):
            ends[family] = end
    return ends


def _match(tokens: list[str], at: int, slots: list[str]) -> int:
    """Return where the slots end if they match from `at`, else 0."""
    if not slots:
        return at
    if at >= len(tokens):
        return 0
    slot = slots[0]
    rest = slots[1:]
    if slot == "$":
        return at if tokens[at] in CLAUSE_ENDS else 0
    for after in _steps(tokens, at, slot):
        if end := _match(tokens, after, rest):
            return end
    return 0


def _steps(tokens: list[str], at: int, slot: str) -> Iterator[int]:
    """Yield each position at which one slot, begun at `at`, can end."""
    if slot == "~":
        for after in range(at, min(at + GAP + 1, len(tokens))):
            yield after
            if tokens[after] in SENTENCE_ENDS:
                return
    elif slot == "*":
        if tokens[at] not in CLAUSE_ENDS:
            yield at + 1
    else:
        for words in _choices(slot).get(tokens[at], ()):
            if tokens[at : at + len(words)] == words:
                yield at + len(words)
