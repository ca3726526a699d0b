"""Traces for the worker, most of whose steps read the one session that woke it."""

from collections.abc import Iterator
from functools import lru_cache

from rematch_core.base.root import Root
from rematch_core.traces.files import Traces
from rematch_core.traces.records import Record

#: Records take several times the room of their lines.
_LARGEST_BYTES = 8_000_000
_SESSIONS_KEPT = 4


class RecentTraces(Traces):
    """Reads a trace again only if it has grown. Its readers share the records."""

    def __init__(self, root: Root) -> None:
        super().__init__(root)
        self._root = root

    def read(self, session: str) -> Iterator[Record]:
        size = self.size(session)
        if size > _LARGEST_BYTES:
            return super().read(session)
        return iter(_records(self._root, session, size))


@lru_cache(_SESSIONS_KEPT)
def _records(root: Root, session: str, size: int) -> list[Record]:
    return list(Traces(root).read(session))
