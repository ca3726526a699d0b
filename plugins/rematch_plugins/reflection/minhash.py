"""MinHash over word stems.

Sketches live only in memory, so no stored value depends on the scheme.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from rematch_core.api import App
from rematch_plugins.kit.stems import stems

#: The least Jaccard similarity of two texts on one subject.
RELATED = 0.05
#: The least of two that may say the same thing.
CLOSE = 0.5
#: Up to this many pairs, comparing them all is exact, and quicker than importing datasketch.
EXACT_PAIRS = 500_000
_BANDS = 42
_ROWS = 3
#: Among thousands of texts that are all alike, only the first of those that share a band are
#: compared.
_CANDIDATES = 100


def similar(
    app: App, queries: Sequence[str], texts: Sequence[str], *, close: bool
) -> list[list[int]]:
    """For each query, the positions of the texts that are like it, the most alike first."""
    wanted = [_stems(query) for query in queries]
    known = [_stems(text) for text in texts]
    if close and len(queries) * len(texts) > EXACT_PAIRS:
        candidates = _sharing_a_band(wanted, known)
    else:
        candidates = [range(len(known))] * len(wanted)
    found = []
    for words, positions in zip(wanted, candidates, strict=True):
        scored = [
            (-_jaccard(words, known[at]), at) for at in positions if not words.isdisjoint(known[at])
        ]
        found.append(
            [at for score, at in sorted(scored) if -score >= (CLOSE if close else RELATED)]
        )
    return found


@lru_cache(maxsize=20_000)
def _stems(text: str) -> frozenset[str]:
    return frozenset(stems(text))


def _jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


def _sharing_a_band(
    wanted: Sequence[frozenset[str]], known: Sequence[frozenset[str]]
) -> list[Sequence[int]]:
    from datasketch import MinHash, MinHashLSH

    distinct = list({*wanted, *known} - {frozenset()})
    tokens = ([word.encode(errors="replace") for word in words] for words in distinct)
    made = MinHash.generator(tokens, num_perm=_BANDS * _ROWS, seed=1, scheme="affine32")
    sketches: dict[frozenset[str], Any] = dict(zip(distinct, made, strict=True))
    index = MinHashLSH(num_perm=_BANDS * _ROWS, params=(_BANDS, _ROWS))
    for position, words in enumerate(known):
        if words:
            index.insert(position, sketches[words])
    return [sorted(index.query(sketches[words]))[:_CANDIDATES] if words else [] for words in wanted]
