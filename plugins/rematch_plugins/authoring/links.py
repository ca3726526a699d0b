"""Finding and changing the targets of a Markdown text's links, and nothing else in it."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

from rematch_core.api import Json

_TARGET = re.compile(
    r"""(?<![`\\])(?P<ticks>`+)(?!`)(?s:.{0,2000}?)(?<!`)(?P=ticks)(?!`)"""
    r"""|(?P<lead>(?<!\\)\]\([ \t]*<?|^[ >]*\[(?!\^)[^\]\n]+\]:[ \t]*<?|\b(?:href|src)=["'])"""
    r"""(?P<target>(?<=<)[^\n<>`]+(?=>)|(?:[^\s<>()"'`]|\([^\s<>()"'`]*\))+)""",
    re.MULTILINE,
)
_NOT_RELATIVE = re.compile(r"[a-zA-Z][\w+.-]*:|[/\\#?~${]")


def is_relative(target: str) -> bool:
    return not _NOT_RELATIVE.match(target)


def anchor(heading: str) -> str:
    """A heading's anchor, as GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", re.sub(r"\]\([^)]*\)", "", heading).lower()).replace(" ", "-")


def relink(text: str, change: Callable[[int, str], str]) -> str:
    """`change` gets each link's line (from 0) and target, and gives the new target.

    Code is left alone.
    """
    lines = text.split("\n")
    found: Json = {}
    blocks = [
        t.map
        for t in MarkdownIt().parse(text, found)
        if t.type in ("inline", "html_block") and t.map
    ]
    definitions = [reference["map"] for reference in found.get("references", {}).values()]
    for start, end in blocks + definitions:
        lines[start:end] = _relink_block("\n".join(lines[start:end]), start, change).split("\n")
    return "\n".join(lines)


def _relink_block(block: str, start: int, change: Callable[[int, str], str]) -> str:
    def replace(link: re.Match[str]) -> str:
        if link["ticks"]:
            return link[0]
        return link["lead"] + change(start + block.count("\n", 0, link.start()), link["target"])

    return _TARGET.sub(replace, block)


def relative_targets(text: str) -> list[str]:
    targets: list[str] = []

    def note(_line: int, target: str) -> str:
        targets.append(target)
        return target

    relink(text, note)
    return list(dict.fromkeys(filter(is_relative, targets)))
