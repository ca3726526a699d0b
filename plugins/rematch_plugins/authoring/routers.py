"""A large skill as a small router and its units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from rematch_core.api import SKILL, Entry, one_line
from rematch_plugins.authoring.parts import Part, cut_body
from rematch_plugins.authoring.skills import DESCRIPTION_LIMIT, Skill
from rematch_plugins.kit.units import INDEX

ROUTER_BYTES = 4096
#: The least always-on text that still says when a skill applies and where its text is.
SMALLEST_ROUTER = 300
_LEAD = "\nThis skill is in parts. Read the ones that the task needs.\n\n"
_POINTER = f"\nEvery part is listed in [the index]({INDEX}).\n"
#: The frontmatter's own bytes, with the longest name.
_OVERHEAD = 100


def split_skill(
    skill: Skill,
    others: Mapping[str, bytes],
    limit: int = ROUTER_BYTES,
    *,
    keep_frontmatter: bool = False,
) -> tuple[Entry, list[Part]]:
    """An entry with the `others` files, whose `SKILL.md` is at most 4 KB and has at most `limit`
    always-on bytes.
    """
    limit = min(max(limit, SMALLEST_ROUTER), ROUTER_BYTES - _OVERHEAD)
    parts = cut_body(skill.body, others)
    # YAML may spell a character with more bytes than UTF-8 does, so it is the written file that is
    # measured.
    short = replace(
        skill, description=_within(skill.description, limit - len(_POINTER)), body=_POINTER
    )
    while len(short.render()) > ROUTER_BYTES:
        short = replace(
            short, description=one_line(short.description, len(short.description) * 3 // 4)
        )
    if parts[1:]:
        whole = _LEAD + _contents(parts, "units/")
    else:
        whole = f"\nRead [this skill's text]({parts[0].file}).\n"
    routers = [replace(short, body=body) for body in (whole, _LEAD + _chapters(parts) + _POINTER)]
    fitting = (r for r in routers if len((r.description + r.body).encode()) <= limit)
    router = next((r for r in fitting if len(r.render()) <= ROUTER_BYTES), short)
    texts = {part.file: part.text for part in parts}
    kept = skill.frontmatter if keep_frontmatter and skill.extra_keys else ""
    if router.body != whole or router.description != skill.description or kept:
        earlier = others.get(INDEX, b"").decode(errors="replace")
        texts[INDEX] = "\n".join(
            filter(None, (f"{skill.description}\n", _contents(parts, ""), _quoted(kept), earlier))
        )
    files = {SKILL: router.render()} | {
        path: text.encode(errors="replace") for path, text in texts.items()
    }
    return Entry(skill.name, {**others, **files}), parts


def fitted(skill: Skill, others: Mapping[str, bytes], limit: int) -> Entry:
    """The skill as it is if that has at most `limit` always-on bytes, or is as small as a router.

    Otherwise split.
    """
    whole = Entry(skill.name, {**others, SKILL: skill.render()})
    fits = whole.always_on <= min(max(limit, SMALLEST_ROUTER), ROUTER_BYTES)
    if fits:
        return whole
    return split_skill(skill, others, limit)[0]


def _within(description: str, size: int) -> str:
    text = one_line(description, DESCRIPTION_LIMIT)
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    return data[: size - 3].decode(errors="ignore").rstrip() + "…"


def _contents(parts: Sequence[Part], folder: str) -> str:
    """Every part, for a page from which they are found under `folder`."""
    lines = []
    for headings, section in groupby(parts, lambda part: part.headings):
        first, *rest = (folder + part.file.removeprefix("units/") for part in section)
        more = "".join(f", [part {number}]({target})" for number, target in enumerate(rest, 2))
        lines.append(f"- [{_title(headings)}]({first}){more}\n")
    return "".join(lines)


def _chapters(parts: Sequence[Part]) -> str:
    """Only the first part under each heading of the top two levels."""
    lines = []
    for headings, chapter in groupby(parts, lambda part: part.headings[:2]):
        first, *rest = chapter
        more = f" and the next {len(rest)}" if rest else ""
        lines.append(f"- [{_title(headings)}]({first.file}){more}\n")
    return "".join(lines)


def _title(headings: tuple[str, ...]) -> str:
    if not headings:
        return "Opening"
    return re.sub(r"[`<\\]", "", one_line(headings[-1], 60))


def _quoted(frontmatter: str) -> str:
    lines = "".join(f"    {line}\n" for line in frontmatter.strip().split("\n"))
    if not frontmatter:
        return ""
    return f"The original's frontmatter, which has no effect here:\n\n{lines}"
