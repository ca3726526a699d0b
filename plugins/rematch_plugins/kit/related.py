"""Related lookup.

Similarity only finds candidates: a lesson and its reverse are nearly the same text.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from rematch_core.api import SIMILARITY, App

_NEGATIONS = frozenset({"not", "never", "instead", "rather", "over", "pas", "nicht", "no", "не"})
#: Some rules differ only in their signs: `-d` and `-D`, C++ and C#, `==` and `===`, ' and ".
_TOKEN = re.compile(
    r"""(?<![\w-])-[A-Z]\b
    |\w+(?:\+\+|\#(?!\w))?
    |!?[<>=]+|&&|\|\|
    |(?<![^\s`])(?:\?\?|['"])(?![^\s`,.])""",
    re.VERBOSE,
)
_FORBIDS = re.compile(r"(?:never|don ?t|do not) ")
_URGES = re.compile(r"(?:please )?(?:always )?")


def signature(text: str) -> str:
    """The words and operators in their order, without case or punctuation."""
    tokens = _TOKEN.findall(text)
    return " ".join([token if token[0] == "-" else token.casefold() for token in tokens])


def split_negation(text: str) -> tuple[bool, str]:
    """Whether a rule forbids, and the signature of what it forbids or asks for."""
    words = _URGES.sub("", signature(text), count=1)
    if forbids := _FORBIDS.match(words):
        return True, words[forbids.end() :]
    return False, words


def are_opposite(first: str, second: str) -> bool:
    """Whether they are mirrored, or one forbids just what the other asks for."""
    forbids, subject = split_negation(first)
    return split_negation(second) == (not forbids, subject) or are_mirrored(first, second)


def are_mirrored(first: str, second: str) -> bool:
    """Whether two words have changed sides of a negation, as in "A, not B" and "B, not A"."""
    shared = set(signature(first).split()) & set(signature(second).split())
    ours = [word for word in signature(first).split() if word in shared]
    theirs = [word for word in signature(second).split() if word in shared]
    if sorted(ours) != sorted(theirs):
        return False
    moved = [at for at, word in enumerate(ours) if word != theirs[at]]
    return len(moved) == 2 and not _NEGATIONS.isdisjoint(ours[moved[0] : moved[1]])


def related(
    app: App, queries: Sequence[str], texts: Sequence[str], *, close: bool = False
) -> list[list[int]]:
    """For each query, positions in `texts`: those with its signature, then what each `similarity`
    provider finds.

    `close` asks for texts that may say the same thing, and not merely share a subject.
    """
    exact = defaultdict(list)
    for position, text in enumerate(texts):
        exact[signature(text)].append(position)
    found = [list(exact[signature(query)]) for query in queries]
    if queries and texts:
        for provider in app.plugins.providers(SIMILARITY):
            with app.warning_on_failure(f"The similarity provider {provider.name} failed"):
                matches = SIMILARITY.load(provider)(app, queries, texts, close=close)
                for known, more in zip(found, matches, strict=True):
                    known += more
    return [list(dict.fromkeys(positions)) for positions in found]
