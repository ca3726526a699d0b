"""A tally of hooks' crashes, which sessions keep and `doctor` reads."""

import time
from contextlib import suppress
from pathlib import Path

from rematch_core.base.root import Root
from rematch_core.session.snapshot import Offered

#: An older tally is begun again: its cause may have been mended.
_KEPT_SECONDS = 7 * 24 * 3600
_MOST = 100


def note_crash(root: Root, hook: Offered, error: Exception) -> None:
    """Only the error's type is kept, since its message may quote the session."""
    path = _tally(root, hook)
    with suppress(OSError):
        earlier = recent_crashes(root, hook)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(" ".join([*earlier, type(error).__name__][-_MOST:]), encoding="utf-8")


def recent_crashes(root: Root, hook: Offered) -> list[str]:
    """The errors' types for this revision of the hook, oldest first."""
    path = _tally(root, hook)
    with suppress(OSError):
        if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
            return path.read_text(encoding="utf-8", errors="replace").split()
    return []


def _tally(root: Root, hook: Offered) -> Path:
    return root.run / "crashes" / f"{hook.id}-{hook.revision}"
