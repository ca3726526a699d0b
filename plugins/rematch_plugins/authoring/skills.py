"""Skills as people have them: found, read leniently, and written strictly."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from rematch_core.api import (
    SKILL,
    Entry,
    RematchError,
    one_line,
    parse_document,
    render_document,
    slug,
)

#: The Agent Skills specification's limit, in characters.
DESCRIPTION_LIMIT = 1024
_LARGEST_FILE = 1_000_000
_MANUAL = "disable-model-invocation"
_NOT_SKILLS = (".git", "node_modules", "__pycache__")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    #: The frontmatter as it was written, and its keys other than `name` and `description`.
    frontmatter: str = ""
    extra_keys: tuple[str, ...] = ()
    #: False if it had no description, so that one was taken from the body.
    described: bool = True
    #: Its frontmatter says that only the user may call it up, as for a deployment.
    manual: bool = False
    #: It is written with that key, which no entry may have.
    stays_manual: bool = False

    def notes(self) -> Iterator[str]:
        """What writing it strictly changes."""
        dropped = [key for key in self.extra_keys if key != _MANUAL or not self.stays_manual]
        if dropped:
            keys = one_line(", ".join(dropped), 200)
            acting = {"hooks", "allowed-tools"}.intersection(self.extra_keys)
            note = f"Dropped from the frontmatter: {keys}."
            if acting:
                note += " It runs and permits nothing now."
            yield note
        if self.manual and not self.stays_manual:
            yield (
                "It was for you alone to call up. "
                "Once this copy is in use, the agent can choose it by itself."
            )
        if not self.described:
            yield f"It had no description, so its opening is used: {one_line(self.description, 80)}"

    def render(self) -> bytes:
        description = one_line(self.description, DESCRIPTION_LIMIT)
        fields: dict[str, object] = {"name": self.name, "description": description}
        if self.stays_manual:
            fields[_MANUAL] = True
        return render_document(fields, self.body).encode(errors="replace")


def decode(data: bytes, what: object) -> str:
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RematchError(f"{what} is not UTF-8. Save it as UTF-8.") from None


def read_markdown(path: Path) -> str:
    if path.stat().st_size > _LARGEST_FILE:
        raise RematchError(f"{path} is over {_LARGEST_FILE:,} bytes. Divide it into smaller files.")
    return decode(path.read_bytes(), path)


def parse_skill(text: str, fallback_name: str) -> Skill:
    document = parse_document(text)
    if document.problem:
        raise RematchError(document.problem)
    # A text that opens with a rule and has another further down has no frontmatter.
    body = document.body if document.fields else text
    written = document.text_field("description")
    if not (description := written or _opening(body)):
        raise RematchError(f"It has neither a description nor any text. Write them in {SKILL}.")
    name = _valid_name(document.text_field("name"), fallback_name)
    extra = tuple(str(key) for key in document.fields if key not in ("name", "description"))
    manual = document.text_field(_MANUAL).lower() in ("true", "yes", "on", "1")
    return Skill(
        name, description, body, text[: len(text) - len(body)], extra, bool(written), manual
    )


def skill_of(folder: Entry) -> Skill:
    if SKILL in folder.links:
        raise RematchError(
            f"Its {SKILL} is a link, which is not followed. "
            "Give the folder that holds the real file."
        )
    if SKILL not in folder.files:
        raise RematchError(f"{folder.name} holds no {SKILL}. Give a skill's folder.")
    return parse_skill(decode(folder.files[SKILL], SKILL), folder.name)


def skill_folders(top: Path) -> Iterator[Path]:
    """Each folder from `top` down that holds a skill.

    A link to one elsewhere is given, but never entered.
    """
    for parent, folders, files in os.walk(top):
        if SKILL in files:
            folders.clear()
            yield Path(parent)
        folders[:] = sorted(name for name in folders if name not in _NOT_SKILLS)
        for link in filter(Path.is_symlink, (Path(parent, name) for name in folders)):
            if (link / SKILL).exists() and not link.resolve().is_relative_to(top.resolve()):
                yield link


def _valid_name(written: str, fallback: str) -> str:
    """Names with no Latin letter must still differ from one another."""
    digest = hashlib.sha256((written or fallback).encode(errors="replace")).hexdigest()
    return slug(written) or slug(fallback) or f"skill-{digest[:6]}"


def _opening(body: str) -> str:
    """The first line, which is usually the title, and the first text under it."""
    tokens = MarkdownIt().parse(body[:20_000])
    blocks = [
        (opening.type, token.content)
        for opening, token in pairwise(tokens)
        if token.type == "inline"
    ]
    prose = [text for kind, text in blocks[1:] if kind != "heading_open"][:3]
    if not blocks:
        return ""
    return one_line(f"{blocks[0][1].rstrip('.')}. {'; '.join(prose)}", 240)
