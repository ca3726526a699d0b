"""A large skill as a small router and its units."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from rematch_core.api import SKILL, Entry, one_line
from rematch_plugins.authoring.parts import Part, cut_body
from rematch_plugins.authoring.skills import DESCRIPTION_LIMIT, Skill
from rematch_plugins.kit.units import INDEX

ROUTER_BYTES = 4096
#: The least always-on text that still says when a skill applies and where its text is.
SMALLEST_ROUTER = 300
_FIRST = "Before you start, read all of these, in order:\n\n"
_AS_NEEDED = "Read the ones of these that the task needs:\n\n"
_EVERY_PART = f"Every part is listed in [the index]({INDEX}).\n"
_MOST_KEPT = 12
_POINTER = f"\nBefore you start, read [the index]({INDEX}) and what it says to.\n"
#: Hosts fill in a skill's arguments in its `SKILL.md` only.
_PLACEHOLDER = "$ARGUMENTS"
_ARGUMENTS = f"\nWhere a part has the placeholder ARGUMENTS, it stands for: {_PLACEHOLDER}\n"
#: Headings of what holds on every use, and of a procedure, none of whose steps is optional.
_RULES = re.compile(
    r"(?i)\b(?:rules?|laws?|critical|important|mandatory|must|never|always|constraints"
    r"|guardrails|principles?|safety|warnings?|prerequisites)\b|规则|原则|必须|ルール|原則|必須|注意"
)
_STEPS = re.compile(
    r"(?i)\b(?:steps?|phases?|workflow|procedure|process|instructions|checklist)\b"
    r"|步骤|流程|手順|ステップ|フェーズ"
)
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
    ending = _ARGUMENTS if _PLACEHOLDER in skill.body else ""
    pointer = _POINTER + ending
    short = replace(
        skill, description=_within(skill.description, limit - len(pointer)), body=pointer
    )
    while len(short.render()) > ROUTER_BYTES:
        short = replace(
            short, description=one_line(short.description, len(short.description) * 3 // 4)
        )
    required = _required(parts)
    if parts[1:]:
        bodies = list(_bodies(skill.body, parts, required))
    else:
        bodies = [f"\nRead [this skill's text]({parts[0].file}).\n"]
    routers = (replace(short, body=body + ending) for body in bodies)
    fitting = (r for r in routers if len((r.description + r.body).encode()) <= limit)
    router = next((r for r in fitting if len(r.render()) <= ROUTER_BYTES), short)
    texts = {part.file: part.text for part in parts}
    kept = skill.frontmatter if keep_frontmatter and skill.extra_keys else ""
    if INDEX in router.body or router.description != skill.description or kept:
        earlier = others.get(INDEX, b"").decode(errors="replace")
        texts[INDEX] = "\n".join(
            filter(
                None,
                (f"{skill.description}\n", _lists(parts, required, ""), _quoted(kept), earlier),
            )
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


def _required(parts: Sequence[Part]) -> list[Part]:
    """What must be read on every use: the opening, the rules and the steps."""
    required = []
    for part in parts:
        is_opening = part.headings == parts[0].headings and len(part.headings) < 2
        if is_opening or _is_under(_RULES, part, parts) or _is_under(_STEPS, part, parts):
            required.append(part)
    return required


def _is_under(kind: re.Pattern[str], part: Part, parts: Sequence[Part]) -> bool:
    """By its own heading or its chapter's. A title that every part has tells nothing."""
    has_title = parts[0].headings[:1] == parts[-1].headings[:1]
    headings = part.headings[1:] if has_title else part.headings
    return any(map(kind.search, headings[:2]))


def _bodies(body: str, parts: Sequence[Part], required: list[Part]) -> Iterator[str]:
    """Routers, the fullest first. Of what is required, the rules stay in it the longest."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", body)
    small = [part for part in required if len(part.text.encode()) < ROUTER_BYTES]
    ranked = sorted(small, key=lambda part: not _is_under(_RULES, part, parts))[:_MOST_KEPT]
    for count in range(len(ranked), -1, -1):
        kept = [part for part in required if part in ranked[:count]]
        text = "".join(lines[number] for part in kept for number in part.lines).strip("\n")
        opening = f"\n{text}\n\n" if text else "\n"
        rest = [part for part in parts if part not in kept]
        unread = [part for part in required if part not in kept]
        yield opening + _lists(rest, unread, "units/") + (_EVERY_PART if kept else "")
        first = opening + _lists(unread, unread, "units/")
        if optional := [part for part in parts if part not in required]:
            yield f"{first}{_AS_NEEDED}{_chapters(optional)}\n{_EVERY_PART}"
        yield first + _EVERY_PART


def _lists(parts: Sequence[Part], required: Sequence[Part], folder: str) -> str:
    others = [part for part in parts if part not in required]
    lists = ((_FIRST, required), (_AS_NEEDED, others))
    return "".join(f"{lead}{_contents(listed, folder)}\n" for lead, listed in lists if listed)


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
