"""Turning a skill's folder into an entry."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from rematch_core.api import (
    AGENT,
    FRAGMENT,
    SKILL,
    SPEC,
    Entry,
    RematchError,
    one_line,
    parse_object,
    plural,
    pretty_json,
)
from rematch_plugins.authoring.links import is_relative, relink
from rematch_plugins.authoring.routers import fitted
from rematch_plugins.authoring.skills import Skill, decode

#: Lint lets no entry hold these, since a host would load them by itself.
_LOADED_BY_HOSTS = re.compile(r"/\.\w[^/]*/|/(?:SKILL|AGENTS|CLAUDE)\.md$")
_ASSET = re.compile(
    r"(?i)\.(?:[ot]tf|woff2?|png|jpe?g|gif|webp|ico|pdf|mp[34]|zip|t?gz|pyc|docx|pptx|xlsx)$"
)
_NOT_A_TARGET = r"""(?<!\]\()(?<!\]\(<)(?<!\]: )(?<!=["'])"""


def read_skill(folder: Path) -> Entry:
    """Its fonts, pictures and archives are named and not read, since an entry holds only text.

    They are given as `links`, which are the files that `convert` leaves out.
    """
    assets = []

    def is_wanted(path: str) -> bool:
        if is_asset := bool(_ASSET.search(path)):
            assets.append(path)
        return not is_asset

    read = Entry.read(folder, is_wanted)
    return replace(read, links=(*read.links, *sorted(assets)))


def convert(folder: Entry, skill: Skill, limit: int) -> tuple[Entry, list[str]]:
    """An entry of at most `limit` always-on bytes, and what was changed to make it."""
    moved = {path for path in folder.files if _is_reference(path)}
    kept = [
        *folder.units,
        *folder.scripts,
        *(path for path in (AGENT, FRAGMENT) if path in folder.files),
    ]
    files = {path: folder.files[path] for path in kept} | {SPEC: _spec(folder)}
    files |= {
        path: _relinked(decode(folder.files[path], path), path, moved).encode()
        for path in folder.units
    }
    for path in moved:
        if f"units/{path}" in files:
            raise RematchError(
                f"{path} belongs in units/, which has a file of that name. Rename one of them."
            )
        files[f"units/{path}"] = _relinked(decode(folder.files[path], path), path, moved).encode()
    entry = fitted(replace(skill, body=_relinked(skill.body, SKILL, moved)), files, limit)
    notes = list(skill.notes())
    if parts := len(entry.files) - len(files) - 1:
        notes.append(
            "To keep the always-on text small, its body is in "
            f"{plural(parts, 'file')} under units/."
        )
    if entry.description != skill.description:
        notes.append(f"The description is cut to {len(entry.description):,} characters.")
    if left := sorted({*folder.files, *folder.links} - {SKILL, SPEC, *moved, *kept}):
        notes.append(
            "Left out, as links, hosts' own files, or neither Markdown nor scripts: "
            f"{one_line(', '.join(left), 200)}"
        )
    return entry, notes


def _is_reference(path: str) -> bool:
    is_own = path in (AGENT, FRAGMENT) or path.startswith(("units/", "scripts/"))
    return path.endswith(".md") and not is_own and not _LOADED_BY_HOSTS.search(f"/{path}")


def _spec(folder: Entry) -> bytes:
    spec = {"kind": "skill", "when": {"always": True}} | parse_object(
        folder.files.get(SPEC, b"{}"), SPEC
    )
    return pretty_json(spec).encode()


def _relinked(text: str, path: str, moved: set[str]) -> str:
    """The text of the file at `path`, once those that are `moved` lie under units/."""

    def change(_line: int, link: str) -> str:
        target = _target(link, path)
        if not is_relative(link) or (target in moved) == (path in moved):
            return link
        if path in moved:
            return f"../{link}"
        way = posixpath.relpath(f"/units/{target}", f"/{posixpath.dirname(path)}")
        return quote(way) + "".join(link.partition("#")[1:])

    # Skills name their files in code spans and plain words as often as in links. A bare README.md
    # is the repository's.
    names = "|".join(
        re.escape(file) for file in sorted(moved) if file not in ("README.md", "CHANGELOG.md")
    )
    text = relink(text, change)
    if not names:
        return text
    return re.sub(rf"{_NOT_A_TARGET}(?<![\w/.-])(?:\./)?({names})(?![\w-])", r"units/\1", text)


def _target(link: str, path: str) -> str:
    return posixpath.normpath(
        posixpath.join(posixpath.dirname(path), unquote(link.partition("#")[0]))
    )
