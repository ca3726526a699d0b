"""Putting rematch's own files into a host's configuration, and taking them out again."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rematch_core.api import RematchError, Root, write_atomic


def configured_folder(variable: str, default: str) -> Path:
    """A host's folder, where the user's environment may have moved it."""
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def sync_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Make a folder of ours hold exactly `files`. Unchanged ones are not touched, since hosts watch them."""
    for path in folder.glob("*"):
        if path.name not in files:
            path.unlink()
    for name, text in files.items():
        if not (folder / name).exists() or (folder / name).read_bytes() != text.encode():
            write_atomic(folder / name, text)


class Placements:
    """Remembers what was placed where, so that uninstalling removes that and nothing else."""

    def __init__(self, root: Root, harness: str) -> None:
        self._folder = root.harness(harness)
        self._file = self._folder / "placed.json"
        saved = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        #: Each place, with its source.
        self.links: dict[str, str] = saved.get("links", {})
        #: Places that are copies, where links cannot be made.
        self._copies: list[str] = saved.get("copies", [])
        self._created: list[str] = saved.get("created", [])

    def check(self, place: Path, source: Path) -> None:
        """Refuse to replace something that is not ours. Call it before writing anything."""
        if os.path.lexists(place) and not self._is_ours(place, source):
            raise RematchError(f"{place} exists and was not made by this rematch. Move it away, then try again.")

    def make_parents(self, place: Path) -> None:
        self._created += [str(parent) for parent in place.parents if not parent.exists()]
        self._save()
        place.parent.mkdir(parents=True, exist_ok=True)

    def link(self, place: Path, source: Path) -> None:
        self.check(place, source)
        self.links[str(place)] = str(source)
        self.make_parents(place)
        if place.is_symlink() and place.readlink() == source:
            return
        _delete(place)
        try:
            place.symlink_to(source, target_is_directory=source.is_dir())
        except OSError:
            self._copies = sorted({*self._copies, str(place)})
            self._save()
            shutil.copytree(source, place) if source.is_dir() else shutil.copy(source, place)

    def refresh_copies(self) -> None:
        for place in list(self._copies):
            self.link(Path(place), Path(self.links[place]))

    def unlink(self, place: Path) -> None:
        if self._is_ours(place, place):
            _delete(place)
        self.links.pop(str(place), None)
        self._copies = [copy for copy in self._copies if copy != str(place)]
        self._save()

    def remove_all(self) -> list[str]:
        """Remove every placement, the folders made for them if they are empty, and the adapter's own folder."""
        places = list(self.links)
        for place in places:
            self.unlink(Path(place))
        for folder in sorted(self._created, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        shutil.rmtree(self._folder, ignore_errors=True)
        return places

    def _is_ours(self, place: Path, source: Path) -> bool:
        if place.is_symlink():
            return str(place.readlink()) in (str(source), self.links.get(str(place)))
        return str(place) in self._copies

    def _save(self) -> None:
        write_atomic(self._file, json.dumps({"links": self.links, "copies": self._copies, "created": self._created}))


def _delete(place: Path) -> None:
    shutil.rmtree(place) if place.is_dir() and not place.is_symlink() else place.unlink(missing_ok=True)
