"""JSON with comments and trailing commas, as several hosts allow in their settings."""

import re
from contextlib import suppress
from pathlib import Path

from rematch_core.api import Json, RematchError, parse_object

#: Patterns for a JSON string and for a comment.
STRING = r'"(?:[^"\\]|\\.)*+"'
COMMENT = re.compile(rf"{STRING}|(\A\ufeff|//[^\r\n]*|/\*[\s\S]*?\*/)")
_TRAILING_COMMA = re.compile(rf"{STRING}|(,)(?=\s*[\]}}])")


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(
        lambda match: re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0], text
    )


def without_comments(text: str) -> str:
    """Everything else stays at the same position."""
    return _blank(COMMENT, text)


def as_json(text: str) -> str:
    """Plain JSON, with everything at the same position."""
    return _blank(_TRAILING_COMMA, without_comments(text))


def read_jsonc(path: Path) -> Json:
    """Empty if the file is missing or cannot be read."""
    with suppress(OSError, RematchError):
        text = path.read_text(encoding="utf-8", errors="replace")
        return parse_object(as_json(text).encode(), path)
    return {}
