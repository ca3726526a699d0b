"""Putting the verifier's files back as they were, so that a rollout cannot pass by editing them."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import tomlkit

from rematch_core.api import RematchError, parse_object, pretty_json
from rematch_plugins.batch.checkouts import Origin
from rematch_plugins.batch.protected import Protected

#: Installed packages have tests of their own, and the agent may well install some.
_INSTALLED = {".git", "node_modules", ".venv", "venv", ".tox", ".nox", "site-packages"}
_UNREADABLE = (RematchError, ValueError, TypeError, AttributeError)


def _package_json(before: bytes, after: bytes) -> bytes:
    old, new = (parse_object(text, "package.json") for text in (before, after))
    scripts = old.get("scripts", {})
    # npm runs `pretest` and `posttest` with `test`.
    added = {name: line for name, line in new.get("scripts", {}).items() if not name.startswith(("pre", "post"))}
    wanted = {key: value for key, value in new.items() if key not in ("jest", "mocha")}
    wanted |= {key: old[key] for key in ("jest", "mocha") if key in old}
    wanted |= {"scripts": added | scripts} if scripts or "scripts" in new else {}
    return after if wanted == new else pretty_json(wanted).encode(errors="replace")


def _pyproject(before: bytes, after: bytes) -> bytes:
    old, new = (tomlkit.parse(text.decode("utf-8-sig")).unwrap() for text in (before, after))
    settings = old.get("tool", {}).get("pytest", {})
    if new.get("tool", {}).get("pytest", {}) == settings:
        return after
    new.setdefault("tool", {})["pytest"] = settings
    return tomlkit.dumps(new).encode()


#: Files that hold both the verifier's settings and what a task may change: how to merge each, and an empty one.
_MANIFESTS: dict[str, tuple[Callable[[bytes, bytes], bytes], bytes]] = {
    "package.json": (_package_json, b"{}"),
    "pyproject.toml": (_pyproject, b""),
}


def package_scripts(text: bytes) -> dict[str, str]:
    with suppress(*_UNREADABLE):
        return {name: str(line) for name, line in json.loads(text).get("scripts", {}).items()}
    return {}


class Baseline:
    """The protected files of a worktree before the agent starts."""

    def __init__(self, worktree: Path, protected: Protected) -> None:
        self._worktree, self._protected = worktree, protected
        self._stamps, self._manifests = self._survey()

    def restore(self, origin: Origin, spare: Path) -> list[str]:
        """Returns the paths that had been changed."""
        stamps, manifests = self._survey()
        changed = {path for path in stamps | self._stamps if stamps.get(path) != self._stamps.get(path)}
        # Only what the survey reached without passing a link is deleted.
        for path in changed & stamps.keys():
            (self._worktree / path).unlink()
        # A manifest that is gone, or is now a link, comes back whole.
        changed |= self._manifests.keys() - manifests.keys()
        if tracked := changed & origin.files:
            origin.restore(self._worktree, tracked, spare)
        for path, after in manifests.items():
            merge, empty = _MANIFESTS[Path(path).name]
            with suppress(*_UNREADABLE):  # then the verifier cannot read it either
                if (merged := merge(self._manifests.get(path, empty), after)) != after:
                    (self._worktree / path).unlink()
                    (self._worktree / path).write_bytes(merged)
                    changed.add(path)
        return sorted(path for path in changed if "__pycache__" not in path)

    def _survey(self) -> tuple[dict[str, tuple[int, ...]], dict[str, bytes]]:
        stamps: dict[str, tuple[int, ...]] = {}
        manifests: dict[str, bytes] = {}
        for path, item in _files(self._worktree, ""):
            if path in self._protected:
                stat = item.stat(follow_symlinks=False)
                stamps[path] = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            elif item.name in _MANIFESTS and self._protected.has_command and not self._protected.is_allowed(path):
                manifests |= {path: Path(item.path).read_bytes()} if item.is_file(follow_symlinks=False) else {}
        return stamps, manifests


def _files(folder: Path | str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as items:
        found = [item for item in items if item.name not in _INSTALLED]
    for item in found:
        if item.is_dir(follow_symlinks=False):
            yield from _files(item.path, f"{prefix}{item.name}/")
        else:
            yield prefix + item.name, item
