"""Sessions that ran with `REMATCH_OFF`.

Nothing in a host's history shows that, so the session notes it.
"""

import math
import os
import time
from typing import Self

from rematch_core.base.root import Root

_OFF = "off"
_ON = "on"


class Unrecorded:
    """One session's folder.

    `switches` has a line for each time that it was seen off, or on again.
    """

    def __init__(self, root: Root, session: str) -> None:
        self.session = session
        self._folder = root.unrecorded / "sessions" / session
        self._path = self._folder / "switches"
        #: Holds the path of the host's transcript.
        self.transcript = self._folder / "transcript"
        #: Holds that transcript's stamp, and the marks of its records that are kept out.
        self.marks = self._folder / "marks"

    @classmethod
    def all(cls, root: Root) -> list[Self]:
        folders = (root.unrecorded / "sessions").glob("*/*")
        return [cls(root, f"{folder.parent.name}/{folder.name}") for folder in folders]

    def note_off(self, transcript: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._append(_OFF)
        if transcript and not self.transcript.exists():
            self.transcript.write_bytes(os.fsencode(transcript))

    def note_on(self) -> None:
        if self.until() == math.inf:
            self._append(_ON)

    def until(self) -> float:
        """Nothing dated before this may be imported.

        Infinite until the session is resumed with rematch on.
        """
        words = self._words()
        if words is None:
            return -math.inf
        return self.last_seen() if words[-2:-1] == [_ON] else math.inf

    def last_seen(self) -> float:
        """The latest time, which is not the last one if the clock was set back."""
        times = [word for word in self._words() or () if word.isdigit()]
        return max((int(word) / 1000 for word in times), default=-math.inf)

    def _words(self) -> list[str] | None:
        try:
            return self._path.read_text(encoding="utf-8", errors="replace").split()
        except FileNotFoundError:
            return None

    def _append(self, state: str) -> None:
        with self._path.open("a", encoding="utf-8") as lines:
            lines.write(f"\n{state} {int(time.time() * 1000)}")
