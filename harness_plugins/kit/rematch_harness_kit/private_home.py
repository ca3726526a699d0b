"""For a host with no option against saving a session or loading the user's additions."""

import os
from collections.abc import Iterable
from pathlib import Path


def lend(own: Path, private: Path, names: Iterable[str]) -> None:
    """Link these of the user's files into a private home. A login is never read or copied."""
    private.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not (own / name).exists():
            continue
        try:
            (private / name).symlink_to(own / name)
        except OSError:  # on Windows it takes a privilege
            _hard_link(own / name, private / name)


def _hard_link(source: Path, place: Path) -> None:
    if source.is_file():
        os.link(source, place)
        return
    place.mkdir()
    for path in source.iterdir():
        _hard_link(path, place / path.name)
