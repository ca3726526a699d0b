"""Turning a skill's folder into an entry."""

import posixpath
import re
from dataclasses import replace
from urllib.parse import unquote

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
from rematch_plugins.kit.links import is_relative, relink
from rematch_plugins.kit.routers import fitted
from rematch_plugins.kit.skills import Skill, decode


def convert(folder: Entry, skill: Skill, limit: int) -> tuple[Entry, list[str]]:
    """An entry of at most `limit` always-on bytes, and what was changed to make it."""
    moved = {path for path in folder.files if _is_reference(path)}
    kept = [*folder.units, *folder.scripts, *(path for path in (AGENT, FRAGMENT) if path in folder.files)]
    files = {path: folder.files[path] for path in kept} | {SPEC: _spec(folder)}
    files |= {path: decode(folder.files[path], path).encode() for path in folder.units}
    for path in moved:
        if f"units/{path}" in files:
            raise RematchError(f"{path} belongs in units/, which has a file of that name. Rename one of them.")
        files[f"units/{path}"] = _one_level_down(decode(folder.files[path], path), path, moved).encode()
    entry = fitted(replace(skill, body=_pointing_to_units(skill.body, moved)), files, limit)
    notes = list(skill.notes())
    if parts := len(entry.files) - len(files) - 1:
        notes.append(f"To keep the always-on text small, its body is in {plural(parts, 'file')} under units/.")
    if entry.description != skill.description:
        notes.append(f"The description is cut to {len(entry.description):,} characters.")
    if left := sorted({*folder.files, *folder.links} - {SKILL, SPEC, *moved, *kept}):
        notes.append(f"Left out, as links or neither Markdown nor scripts: {one_line(', '.join(left), 200)}")
    return entry, notes


def _is_reference(path: str) -> bool:
    return path.endswith(".md") and path not in (SKILL, AGENT, FRAGMENT) and not path.startswith(("units/", "scripts/"))


def _spec(folder: Entry) -> bytes:
    spec = {"kind": "skill", "when": {"always": True}} | parse_object(folder.files.get(SPEC, b"{}"), SPEC)
    return pretty_json(spec).encode()


def _pointing_to_units(body: str, moved: set[str]) -> str:
    """Skills name their files in code spans and plain words as often as in links."""
    # A bare README.md or AGENTS.md in the text means the repository's.
    named = [path for path in sorted(moved) if not re.fullmatch(r"(README|AGENTS|CLAUDE|CHANGELOG)\.md", path)]
    body = relink(body, lambda _, link: f"units/{link}" if _target(link, SKILL) in moved else link)
    names = "|".join(map(re.escape, named))
    return re.sub(rf"(?<![\w/.-])(?:\./)?({names})(?![\w-])", r"units/\1", body) if names else body


def _one_level_down(text: str, path: str, moved: set[str]) -> str:
    return relink(
        text, lambda _, link: f"../{link}" if is_relative(link) and _target(link, path) not in moved else link
    )


def _target(link: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(link.partition("#")[0])))
