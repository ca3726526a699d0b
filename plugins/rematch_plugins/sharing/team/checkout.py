"""Reading a few files of a checkout that nobody has vouched for."""

import os
from pathlib import Path

from rematch_core.api import RematchError


class Checkout:
    """It reads only regular files inside the checkout, and no more than it is asked for."""

    def __init__(self, top: str | Path) -> None:
        self.top = Path(os.path.realpath(top))
        #: The files that `load` has been asked for, whether or not they are there.
        self.asked: set[str] = set()

    def names(self, folder: str) -> list[str]:
        place = self.top / folder
        if os.path.realpath(place) != str(place) or not os.path.isdir(place):
            return []
        return sorted(os.listdir(place))

    def load(self, path: str, limit: int, *, links: bool = False) -> bytes | None:
        """None if there is no such file. With `links`, those inside the checkout are followed."""
        self.asked.add(path)
        place = self.top / path
        if not os.path.lexists(place):
            return None
        real = Path(os.path.realpath(place))
        if not real.is_relative_to(self.top) or (real != place and not links):
            raise RematchError(f"{path} is behind a link, which is not followed.")
        if not real.is_file():
            raise RematchError(f"{path} is not a regular file.")
        with real.open("rb") as file:
            body = file.read(limit + 1)
        if len(body) > limit:
            raise RematchError(f"{path} is over {limit:,} bytes.")
        return body
