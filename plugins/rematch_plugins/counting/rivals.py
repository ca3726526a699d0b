"""Entries that must not be offered together, because one may be the other's reverse."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from rematch_core.api import App, EntryState
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.lineage import meaning_of

#: The share of all their stems that two texts have in common, unless one has every stem of the
#: other.
_NEAR = 0.5
_FEWEST_STEMS = 2


def are_near(first: str, second: str) -> bool:
    """Word order and negation are ignored, so "use A, not B" is near both itself and
    "use B, not A".
    """
    one = _stems(first)
    other = _stems(second)
    shared = len(one & other)
    return shared >= _FEWEST_STEMS and (
        shared >= _NEAR * len(one | other) or one <= other or other <= one
    )


class Rivals:
    """No code can tell a reversal from a rewording, so both count.

    All that is lost is a second way of saying it.
    """

    def __init__(self, app: App, states: Sequence[EntryState]) -> None:
        self._app = app
        self._states = states

    def of(self, state: EntryState) -> list[EntryState]:
        """The live skills that are near-identical to `state`, and do not say the same."""
        said = self._trigger(state)
        return [
            other
            for other, text in self._lines
            if are_near(said, text) and signature(text) != signature(said)
        ]

    @cached_property
    def _lines(self) -> list[tuple[EntryState, str]]:
        return [
            (state, self._trigger(state))
            for state in self._states
            if state.live and state.kind == "skill"
        ]

    def _trigger(self, state: EntryState) -> str:
        return meaning_of(self._app.library.report(state, state.last_good))


@lru_cache(maxsize=4096)
def _stems(text: str) -> frozenset[str]:
    return frozenset(stems(text))
