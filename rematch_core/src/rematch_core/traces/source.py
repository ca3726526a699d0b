"""A host's history file, with how far it has been read."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rematch_core.base.files import Json


@dataclass
class Source:
    """One history file that is being read."""

    path: Path
    #: The reader's own notes, saved after it has finished and given back next time. They hold no
    #: unredacted text.
    cursor: Json = field(default_factory=dict)
    #: Tells the user about damage, once for the file. The reader carries on.
    report: Callable[[str], None] = lambda problem: None
    #: Set by the reader of a file that holds many sessions. It then heeds the next two, and its
    #: cursor holds no text.
    many: bool = False
    #: The ids of the only sessions to read, if not all are wanted.
    only: Sequence[str] = ()
    #: A session joins this after its `Start` if it is excluded or forgotten. The cursor must not
    #: move past it.
    refused: set[str] = field(default_factory=set)
    #: A file for which its history's optional `divisible(path)` holds is read in this many shares,
    #: side by side. Its cursor then keeps each session's notes under a key of their own.
    shares: int = 1
    share: int = 0

    def is_mine(self, session: str) -> bool:
        return zlib.crc32(session.encode()) % self.shares == self.share
