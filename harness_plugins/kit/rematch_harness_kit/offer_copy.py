"""For a host whose agent may not read the root: copies of the offered skills where it may."""

import shutil
from contextlib import suppress
from pathlib import Path

from rematch_core.api import LiveSession, Root


class OfferCopy:
    """`place` is a folder of the session's own. It should be the same when that is resumed."""

    def __init__(self, root: Root, place: Path) -> None:
        self._root = root
        # Under the same name, so that `offered_in` still knows the entries in a transcript.
        self._folder = place / root.offered.name

    def update(self, session: LiveSession) -> None:
        """Hold exactly the skills on offer. Call it at each prompt."""
        wanted = {Path(entry.folder).parts[0] for entry in session.entries if entry.folder}
        present = {path.name for path in self._folder.glob("*")}
        for name in present - wanted:
            shutil.rmtree(self._folder / name, ignore_errors=True)
        for name in wanted - present:
            with suppress(OSError):  # the lines of the offer stand without their files
                shutil.copytree(self._root.offered / name, self._folder / name)

    def redirect(self, text: str) -> str:
        """Text for the model, with the paths of the copies."""
        return text.replace(str(self._root.offered), str(self._folder))

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
