"""The marked block of an instruction file, which holds one line for each short lesson."""

import re

from rematch_core.api import Entry, line_mark
from rematch_plugins.reflection.instructions import LINE_LENGTH, join_exceptions

OPENING = "<!-- rematch rules: edit or delete a line as you like, but keep its mark -->"
CLOSING = "<!-- /rematch rules -->"
_HEADING = "## Team rules"
#: A lesson whose sentences come to more than this stays a skill.
_LONGEST_LINE = 400
_BULLET = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+")
_QUOTE_OR_HEADING = re.compile(r"^\s*(?:>\s*|#+\s)+")
_STRUCK = re.compile(r"~~[^~\n]+~~")
_MARK = re.compile(r"<!--\s*rematch:\s*([a-z0-9-]+)\s*-->")
#: Headings, comments and blank lines, which are no part of a rule.
_BREAK = re.compile(r"\s*(?:$|#+\s|<!--)")


def line_of(entry: Entry) -> str:
    """All that a short lesson says, as one line. Empty for any other entry."""
    if entry.parts != ("text",) or entry.units:
        return ""
    if entry.is_one_line:
        return entry.description
    body = entry.document().body
    if re.search(r"(?m)^\s*(?:```|~~~|\||\d+[.)]\s)", body):
        return ""
    line = entry.description
    for row in body.splitlines():
        if _BREAK.match(row):
            continue
        sentence = " ".join(_BULLET.sub("", row).split())
        if sentence in entry.description:
            continue
        if _BULLET.match(row) and line[-1:].isalnum():
            line += "."
        line += f" {sentence}"
    return line if len(line) <= _LONGEST_LINE else ""


def with_pointer(description: str, skill: str) -> str:
    """The line of a longer lesson, for hosts that would show only its skill's name."""
    return f"{description} (More: {skill})"


def without_pointer(line: str) -> str:
    return re.sub(r" \(More: \S+/SKILL\.md\)$", "", line)


def read_lines(text: str) -> dict[str, str]:
    """Each marked rule's words, by name, wherever the team has moved it.

    A formatter may have wrapped it, and an editor may have typed after its mark.
    """
    found: dict[str, str] = {}
    item: list[str] = []
    for row in join_exceptions(text).splitlines():
        mark = _MARK.search(row)
        if _BULLET.match(row) or (_BREAK.match(row) and not mark):
            item = []
        if mark or not _BREAK.match(row):
            item.append(row)
        if mark:
            words = _MARK.sub(" ", _STRUCK.sub("", _BULLET.sub("", " ".join(item))))
            # A rule that is commented out or struck out is no longer a rule.
            if words.strip() and not words.lstrip().startswith("<!--"):
                found.setdefault(mark[1], " ".join(words.split()))
            item = []
    return found


def line_holding(text: str, words: str) -> str:
    """`words`, with anything that has been typed beside them. Empty if they are not in `text`."""
    told = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", _STRUCK.sub("", join_exceptions(text)))
    wanted = _flat(words)
    pattern = r"\s+".join(map(re.escape, wanted.split()))
    lines = []
    for found in re.finditer(pattern, told) if wanted else ():
        start = told.rfind("\n", 0, found.start()) + 1
        rest = told[found.end() :].partition("\n")[0]
        lines.append(_flat(told[start : found.end()] + rest))
    is_cut_short = len(words) >= LINE_LENGTH
    if wanted in lines or (lines and is_cut_short):
        return words
    return next(iter(lines), "")


def _flat(row: str) -> str:
    words = _BULLET.sub("", _QUOTE_OR_HEADING.sub("", row))
    return " ".join(words.split()).removeprefix("[ ] ").removeprefix("[x] ")


def is_marked(row: str) -> bool:
    return bool(_MARK.search(row))


def with_line(old: bytes, name: str, words: str) -> bytes:
    """A file with the rule's line replaced or added, or with no `words` removed.

    All else keeps its bytes.
    """
    rows = old.decode(errors="surrogateescape").splitlines(keepends=True)
    end = line_end(old).decode()
    new = [f"- {words} {line_mark(name)}{end}"] if words else []
    names = {at: mark[1] for at, row in enumerate(rows) if (mark := _MARK.search(row))}
    closing = next((at for at, row in enumerate(rows) if CLOSING in row), None)
    own = next((at for at in names if names[at] == name), None)
    if own is not None:
        rows[_item_start(rows, own) : own + 1] = new
    elif not words:
        return old
    elif closing is None:
        block = [OPENING, _HEADING, "", new[0].rstrip(), "", CLOSING, ""]
        return appended(old, end.join(block).encode())
    else:
        place = _place_for(name, rows, names, closing)
        rows[place:place] = new
    return "".join(rows).encode(errors="surrogateescape")


def _place_for(name: str, rows: list[str], names: dict[int, str], closing: int) -> int:
    """In the order of their names, so that two people's branches seldom touch the same lines."""
    opening = next((at for at, row in enumerate(rows) if OPENING in row), 0)
    inside = [at for at in names if opening < at < closing]
    if later := [at for at in inside if names[at] > name]:
        return _item_start(rows, later[0])
    return inside[-1] + 1 if inside else closing


def _item_start(rows: list[str], last: int) -> int:
    first = last
    while first and not _BULLET.match(rows[first]):
        if _BREAK.match(rows[first - 1]) or is_marked(rows[first - 1]):
            break
        first -= 1
    return first


def line_end(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\n"


def appended(old: bytes, block: bytes) -> bytes:
    """`block` after `old`, with a blank line between them."""
    end = line_end(old)
    if not old or old.endswith(end * 2):
        return old + block
    if old.endswith(end):
        return old + end + block
    return old + end * 2 + block
