"""Files of a repository that entries depend on, so that a session can tell when they are stale."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rematch_core.base.files import write_atomic
from rematch_core.base.project import Project
from rematch_core.base.root import Root

_READ_LIMIT = 1_000_000


def watch_files(root: Root, project: Project, paths: Iterable[str]) -> None:
    """Note that the library is in step with these paths, given from the project's top folder.

    A session that finds one changed, in any checkout, has the `setup` steps run there before it
    takes its entries. A folder changes with the names in it. The call replaces the project's list.
    """
    marks = _marks(project, paths)
    if marks != _noted(root, project):
        write_atomic(_list_file(root, project.branch), json.dumps(marks))


def changed_files(root: Root, project: Project) -> dict[str, str]:
    """The watched paths that differ in this checkout, each with a mark of what it holds now."""
    noted = _noted(root, project)
    return {path: mark for path, mark in _marks(project, noted).items() if mark != noted[path]}


def _noted(root: Root, project: Project) -> dict[str, str]:
    for branch in project.branches:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(_list_file(root, branch).read_bytes()))
    return {}


def _list_file(root: Root, branch: str) -> Path:
    return root.run / "watched" / hashlib.sha256(branch.encode()).hexdigest()[:16]


def _marks(project: Project, paths: Iterable[str]) -> dict[str, str]:
    return {path: _mark(os.path.join(project.top, path)) for path in paths}


def _mark(path: str) -> str:
    """By content, since each worktree has times of its own."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return hashlib.sha256(file.read(_READ_LIMIT)).hexdigest()[:16]
        return hashlib.sha256(ascii(sorted(os.listdir(path))).encode()).hexdigest()[:16]
    return ""
