"""Handing small pieces of work to other processes several at a time."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")

#: A batch's round trip costs as much as reading a small session.
_MOST_ITEMS = 50


def in_batches(
    items: Iterable[_Item], size: Callable[[_Item], int], enough: int
) -> list[list[_Item]]:
    """`items` in order. A batch ends once their sizes add up to `enough`."""
    batches: list[list[_Item]] = []
    total = enough
    for item in items:
        if total >= enough or len(batches[-1]) == _MOST_ITEMS:
            batches.append([])
            total = 0
        batches[-1].append(item)
        total += size(item)
    return batches
