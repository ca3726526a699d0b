"""Markdown with YAML frontmatter: read as leniently as the hosts do, written strictly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"""^["']?([^\s:#"'-][^:"']*)["']?:(?:\s+(.*))?$""")


@dataclass(frozen=True)
class Document:
    #: Every scalar is a string, so `description: no` is not a boolean.
    fields: Mapping[str, Any]
    body: str
    #: The line of the file on which the body starts.
    body_line: int = 1

    def text_field(self, name: str) -> str:
        """A field as one line; empty when it is absent or not text."""
        value = self.fields.get(name)
        return " ".join(value.split()) if isinstance(value, str) else ""


@lru_cache(maxsize=16)  # each lint rule asks for it
def parse_document(text: str) -> Document:
    block = _BLOCK.match(text)
    if not block:
        return Document({}, text)
    try:
        fields = yaml.load(block[1] or "", Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        fields = _fields_by_line(block[1] or "")
    return Document(fields, text[block.end() :], block[0].count("\n") + 1)


def _fields_by_line(source: str) -> dict[str, Any]:
    """Hosts accept an unquoted `: ` in a description, which YAML does not."""
    fields: dict[str, str] = {}
    key = ""
    for line in source.split("\n"):
        if found := _KEY.match(line):
            key = found[1].strip()
            fields[key] = "" if re.fullmatch(r"[|>][+-]?\s*", found[2] or "") else found[2] or ""
        elif key:
            fields[key] += " " + line.strip()
    return {key: re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()) for key, value in fields.items()}


def render_document(fields: dict[str, Any], body: str) -> str:
    header = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1_000_000)
    return f"---\n{header}---\n{body}"
