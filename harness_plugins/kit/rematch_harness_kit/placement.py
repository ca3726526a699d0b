"""Putting rematch's own files into a host's configuration, and taking them out again."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from rematch_core.api import (
    CONDITIONS,
    SHARED,
    Change,
    Entry,
    Json,
    NewerFormat,
    Offered,
    RematchError,
    Root,
    clear_scratch,
    scratch_beside,
    write_atomic,
)

#: The version of the list of placed files.
FORMAT = 1


def configured_folder(variable: str, default: str) -> Path:
    """A host's folder, where the user's environment may have moved it."""
    return Path(os.environ.get(variable) or default).expanduser().absolute()


def sync_folder(folder: Path, files: Mapping[str, str]) -> None:
    """Make a folder of ours hold exactly `files`.

    Unchanged ones are not touched, since hosts watch them.
    """
    for path in folder.glob("*"):
        if path.name not in files:
            path.unlink()
    for name, text in files.items():
        if not holds(folder, {name: text}):
            write_atomic(folder / name, text)


def holds(folder: Path, files: Mapping[str, str]) -> bool:
    """Whether `folder` has these files, with this text."""
    paths = {folder / name: text.encode() for name, text in files.items()}
    return all(path.is_file() and path.read_bytes() == content for path, content in paths.items())


def shared_skills(entries: Sequence[Offered]) -> list[Offered]:
    """The entries that belong in a host's own skill folder."""
    kept = [
        entry
        for entry in entries
        if (entry.branch, entry.status) == (SHARED, "kept") and entry.folder
    ]
    # A host lists its skill folder in every session, so a skill that applies only to some stays out
    # of it.
    return [entry for entry in kept if not (entry.trial or entry.when.keys() & CONDITIONS)]


class Placements:
    """Remembers what was placed where, so that uninstalling removes that and nothing else."""

    def __init__(self, root: Root, harness: str) -> None:
        self._root = root
        self._folder = root.harness(harness)
        self._file = self._folder / "placed.json"
        try:
            saved = dict(json.loads(self._file.read_bytes())) if self._file.exists() else {}
            if saved.get("format", FORMAT) > FORMAT:
                raise NewerFormat(self._file)
        except (ValueError, TypeError, RecursionError):
            raise RematchError(
                f"{self._file} is damaged. Delete it, then run `rematch install {harness}`."
            ) from None
        #: Each place that links to one of our files, with its source.
        self.links: dict[str, str] = saved.get("links", {})
        #: Each place that holds a copy, with the hash of what we put there. Once edited, it is the
        #: user's.
        self._copies: dict[str, str] = saved.get("copies", {})
        self._created: list[str] = saved.get("created", [])
        #: The adapter's own notes, such as where it was installed: the worker's environment may not
        #: say.
        self.notes: Json = saved.get("notes", {})

    def with_links_at(self, *places: Path) -> Self:
        """Also count as ours the links there that lead into our folder: its record goes when the
        root is deleted.
        """
        for place in places:
            if place.is_symlink() and _target(place).is_relative_to(self._folder):
                self.links[str(place)] = str(_target(place))
        return self

    def check(self, place: Path, source: Path) -> None:
        """Refuse to replace something that is not ours. Call it before writing anything."""
        if os.path.lexists(place) and not self._is_ours(place, source):
            raise RematchError(
                f"{place} exists and was not made by this rematch. Move it away, then try again."
            )

    def plan_link(self, place: Path, source: Path, *, current: bool) -> Iterator[Change]:
        """What installing would do.

        `current` says that the adapter's own files are as it would write them.
        """
        self.check(place, source)
        if not (current and self._file.exists()):
            yield Change(self._folder, f"Write the adapter's own files in {self._folder}")
        if not os.path.lexists(place):
            yield Change(place, f"Link {place} to {source}")

    def plan_removal(self) -> Iterator[Change]:
        for place in map(Path, dict.fromkeys([*self.links, *self._copies])):
            if self._is_ours(place, place):
                yield Change(place, f"Remove {place}")
        if self._folder.exists():
            yield Change(self._folder, f"Remove the adapter's own files in {self._folder}")

    def make_parents(self, place: Path) -> None:
        self._created += [str(parent) for parent in place.parents if not parent.exists()]
        self.save()
        place.parent.mkdir(parents=True, exist_ok=True)

    def link(self, place: Path, source: Path) -> None:
        """Link `place` to `source`, or copy it where links cannot be made."""
        self.check(place, source)
        self.links[str(place)] = str(source)
        self.make_parents(place)
        if not place.is_symlink() or _target(place) != source:
            _delete(place)
            try:
                place.symlink_to(source, target_is_directory=source.is_dir())
            except OSError:
                self.copy(place, source)

    def copy(self, place: Path, source: Path) -> bool:
        """Returns False, and changes nothing, if something of the user's is in the way."""
        if os.path.lexists(place) and not self._is_ours(place, source):
            return False
        if not place.exists() or self._copies.get(str(place)) != _content_hash(source):
            _delete(place)
            self._copies[str(place)] = _content_hash(source)
            self.make_parents(place)
            # Half a copy would not have our hash, and so would pass for the user's from then on.
            scratch = scratch_beside(place)
            if source.is_dir():
                shutil.copytree(source, scratch)
            else:
                shutil.copy(source, scratch)
            scratch.rename(place)
        return True

    def sync_copies(self, wanted: Mapping[Path, Path]) -> list[Path]:
        """Have copies at exactly these places, besides those that stand in for links.

        Returns the ones in place.
        """
        for place in list(self._copies):
            if place in self.links:
                self.copy(Path(place), Path(self.links[place]))
            elif Path(place) not in wanted:
                self.remove(Path(place))
        return [place for place, source in wanted.items() if self.copy(place, source)]

    def sync_shared_skills(
        self, folder: Path, entries: Sequence[Offered], others: Mapping[Path, Path] | None = None
    ) -> list[str]:
        """Copy the kept `shared` skills, and any `others`, and remove all other copies.

        Returns the skills' ids.
        """
        skills = {folder / entry.name: entry for entry in shared_skills(entries)}
        wanted = {place: entry.skill_folder(self._root) for place, entry in skills.items()}
        return [
            skills[place].id
            for place in self.sync_copies({**wanted, **(others or {})})
            if place in skills
        ]

    def remove(self, place: Path) -> None:
        clear_scratch(place)
        if self._is_ours(place, place):
            _delete(place)
        self.links.pop(str(place), None)
        self._copies.pop(str(place), None)
        if self._folder.exists():
            self.save()

    def remove_all(self) -> list[str]:
        """Remove every placement, the folders made for them if they are empty, and the
        adapter's own folder.
        """
        places = list(dict.fromkeys([*self.links, *self._copies]))
        for place in places:
            self.remove(Path(place))
        for folder in sorted(self._created, reverse=True):
            with suppress(OSError):
                os.rmdir(folder)
        _delete(self._folder)
        return places

    def hand_over(self, heir: "Placements") -> None:
        """After `remove_all`: leave the folders that another adapter still uses for
        that one to remove.
        """
        heir._created += [folder for folder in self._created if os.path.isdir(folder)]
        heir.save()

    def save(self) -> None:
        saved = {
            "format": FORMAT,
            "links": self.links,
            "copies": self._copies,
            "created": self._created,
            "notes": self.notes,
        }
        write_atomic(self._file, json.dumps(saved))

    def _is_ours(self, place: Path, source: Path) -> bool:
        if place.is_symlink():
            return str(_target(place)) in (str(source), self.links.get(str(place)))
        return (
            place.exists()
            and str(place) in self._copies
            and self._copies[str(place)] == _content_hash(place)
        )


def _target(link: Path) -> Path:
    """As it was given. Windows reports it with a prefix."""
    return Path(os.readlink(link).replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\"))


def _content_hash(path: Path) -> str:
    files = Entry.read(path).files if path.is_dir() else {"file": path.read_bytes()}
    return Entry("", files).revision


def _delete(place: Path) -> None:
    """All at once, so that a kill leaves no part of it in its place."""
    scratch = scratch_beside(place)
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place.rename(scratch))
    else:
        place.unlink(missing_ok=True)
