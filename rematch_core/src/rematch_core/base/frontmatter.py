"""Markdown with YAML frontmatter: read as leniently as the hosts do, written strictly."""

import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from rematch_core.base.parse import TooDeep, check_depth

_NAME = "The frontmatter"
_BLOCK = re.compile(r"\A\s*-{3,}[^\S\n]*\n(.*?\n)??(?:-{3,}|\.\.\.)[^\S\n]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"""^["']?([^\s:#"'-][^:"']*)["']?:(?:\s+(.*))?$""")
#: The two keys that matter are known in any case, and with any spacing round the colon.
_OWN_KEY = re.compile(r"""^["']?(name|description)["']?\s*[:：]\s*(.*)$""", re.IGNORECASE)
_QUOTED_OR_BLOCK = re.compile(r"""\s*(?:["']|[|>][-+\d]*[ \t]*(?:#.*)?(?:\n|\Z))""")


@dataclass(frozen=True)
class Document:
    #: Every scalar is a string, so `description: no` is not a boolean.
    fields: Mapping[str, Any]
    body: str
    #: The line of the file on which the body starts.
    body_line: int = 1
    #: Why the frontmatter is refused. Its fields are then read line by line, as text.
    problem: str = ""

    def text_field(self, name: str) -> str:
        """A field as one line; empty when it is absent or not text."""
        value = self.fields.get(name)
        return " ".join(value.split()) if isinstance(value, str) else ""


@lru_cache(maxsize=16)  # each lint rule asks for it
def parse_document(text: str) -> Document:
    """Split Markdown into its YAML frontmatter and its body."""
    block = _BLOCK.match(text)
    if not block:
        return Document({}, text)
    source = block[1] or ""
    typed = _values_by_line(source)
    fields = None
    problem = ""
    try:
        fields = _load(source)
    except TooDeep as error:
        problem = str(error)
    if not isinstance(fields, dict) or not typed.keys() <= fields.keys():
        fields = {key: _as_typed(values[-1]) for key, values in typed.items()}
    if "description" in typed:
        fields["description"] = " ".join(map(_as_typed, typed["description"]))
    return Document(fields, text[block.end() :], block[0].count("\n") + 1, problem)


def _load(source: str) -> Any:
    try:
        loaded = yaml.load(source, Loader=yaml.BaseLoader)
    except yaml.YAMLError:
        return None
    except RecursionError:
        raise TooDeep(_NAME) from None
    check_depth(loaded, _NAME)
    return loaded


def _values_by_line(source: str) -> dict[str, list[str]]:
    """Each key's values, untouched.

    Hosts accept much that YAML does not, such as an unquoted `: `.
    """
    found: dict[str, list[str]] = {}
    values = [""]
    for line in textwrap.dedent(source).split("\n"):
        if own := _OWN_KEY.match(line):
            values = found.setdefault(own[1].lower(), [])
            values.append(own[2])
        elif other := _KEY.match(line):
            values = found.setdefault(other[1].strip(), [])
            values.append(other[2] or "")
        elif not line.startswith("#"):
            values[-1] += f"\n{line}"
    return found


def _as_typed(value: str) -> str:
    """YAML reads only a quoted or block value.

    In any other it would take `#`, `!`, `&` and `[` for syntax.
    """
    if _QUOTED_OR_BLOCK.match(value):
        with suppress(TooDeep):
            loaded = _load(f"key: {value}")
            if isinstance(loaded, dict) and isinstance(loaded["key"], str):
                return loaded["key"]
        value = re.sub(r"\A[|>][-+\d]*\s*\n", "", value)
    return re.sub(r"""^(["'])((?:(?!\1).|\b\1\b)*)\1$""", r"\2", " ".join(value.split()))


def render_document(fields: dict[str, Any], body: str) -> str:
    """Markdown with `fields` as its YAML frontmatter."""
    header = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=1_000_000)
    return f"---\n{header}---\n{body}"
