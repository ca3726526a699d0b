"""Telling an edit of an entry's folder from an accident. Only an edit changes the entry."""

import os
from pathlib import Path

from rematch_core.entries.entry import AGENT, SKILL, SPEC, Entry, is_part
from rematch_core.entries.state import Revision


class NoEditError(Exception):
    """The folder says nothing about what the user wants. The message says what is wrong with it."""


def read_edit(folder: Path, stored: Entry, revision: Revision) -> Entry:
    """What the folder holds now, without files that were put beside the entry's own."""
    if not os.path.isdir(folder):
        raise NoEditError("is missing")
    try:
        found = Entry.read(folder, lambda path: path in stored.files or is_part(path))
    except OSError as error:
        raise NoEditError(f"cannot be read ({error.strerror})") from None
    # Cutting text that was refused is how the user puts it right.
    if not (found.files or found.links) or (
        not revision.findings and _is_half_copied(found, stored, revision.kind)
    ):
        raise NoEditError("is incomplete")
    return found


def _is_half_copied(found: Entry, stored: Entry, kind: str) -> bool:
    """Nothing in it is new, and a file that it needs is missing or stops in its header
    or in mid-line.
    """
    if found.links or not found.files.keys() <= stored.files.keys():
        return False
    if not all(stored.files[path].startswith(body) for path, body in found.files.items()):
        return False
    needed = {SPEC, {"skill": SKILL, "agent": AGENT}.get(kind, SPEC)} & stored.files.keys()
    if not needed <= found.files.keys():
        return True
    return any(_is_cut(path, body, stored.files[path]) for path, body in found.files.items())


def _is_cut(path: str, start: bytes, whole: bytes) -> bool:
    if whole.startswith(b"---") and start.count(b"---") < 2 <= whole.count(b"---"):
        return True
    # An editor that writes no final newline leaves none after the user has shortened the last line
    # either.
    if start and path != SPEC and not whole.endswith(b"\n"):
        return False
    rest_of_line = whole[len(start) :].partition(b"\n")[0]
    return not start.endswith(b"\n") and bool(rest_of_line.strip())
