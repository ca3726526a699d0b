"""Entries that must not be offered together, because one may be the other's reverse."""

from collections.abc import Iterable
from functools import lru_cache

from rematch_core.api import App, EntryState
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.stems import stems

#: The share of all their stems that two texts have in common, unless one has every stem of the other.
_NEAR = 0.5
_FEWEST_STEMS = 2


def are_near(first: str, second: str) -> bool:
    """Word order and negation are ignored, so "use A, not B" is near both itself and "use B, not A"."""
    one, other = _stems(first), _stems(second)
    shared = len(one & other)
    return shared >= _FEWEST_STEMS and (shared >= _NEAR * len(one | other) or one <= other or other <= one)


def rivals(app: App, state: EntryState, others: Iterable[EntryState]) -> list[EntryState]:
    """The live skills among `others` that are near-identical to `state`, and do not say the same.

    No code can tell a reversal from a rewording, so both count: all that is lost is a copy of what is there already.
    """
    said = app.library.report(state, state.last_good).description
    texts = [(o, app.library.report(o, o.last_good).description) for o in others if o.live and o.kind == "skill"]
    return [other for other, text in texts if are_near(said, text) and signature(text) != signature(said)]


@lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(stems(text))
