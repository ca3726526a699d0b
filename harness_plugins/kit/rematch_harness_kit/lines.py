"""Getting the objects out of one line of a transcript, however long or damaged it is."""

import json
import re

import orjson

from rematch_core.api import Json

_LONG_LINE = 4 * 1024 * 1024
#: The most that a line may hold once its long strings are shortened.
_PARSED_LIMIT = 32 * 1024 * 1024
#: Bytes kept at each end of a string, which is more than redaction looks at.
_KEPT = 100_000
_RESYNC_ATTEMPTS = 8
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
#: A place that is inside neither an escape nor a character.
_SAFE_CUT = re.compile(rb"(?:[^\\]{6}|\\n)(?![\x80-\xbf])")
_decode = json.JSONDecoder(strict=False).raw_decode


def parse_line(line: bytes) -> tuple[list[Json], bool]:
    """Every object on a line, and whether that was all of it. Two records can share a line, or one follow a stump."""
    if len(line) > _LONG_LINE and len(line := _STRING.sub(_shortened, line)) > _PARSED_LIMIT:
        return [], False
    try:
        row = orjson.loads(line)
    except orjson.JSONDecodeError:
        return _salvage(line.decode(errors="replace"))
    return ([row], True) if isinstance(row, dict) else ([], False)


def _shortened(found: re.Match[bytes]) -> bytes:
    """Only the ends of a string are ever stored, and one emoji would make the whole take four times its size."""
    line, (start, end) = found.string, found.span()
    head = end - start > 3 * _KEPT and _SAFE_CUT.search(line, start + _KEPT, start + _KEPT + _KEPT // 4)
    tail = head and _SAFE_CUT.search(line, end - _KEPT - _KEPT // 4, end - _KEPT)
    return line[start : head.end()] + b" " + line[tail.end() : end] if head and tail else found[0]


def _salvage(text: str) -> tuple[list[Json], bool]:
    rows: list[Json] = []
    position, attempts = 0, 0
    while attempts <= _RESYNC_ATTEMPTS:
        try:
            row, position = _decode(text, position)
        except (ValueError, RecursionError):
            blank = len(text) - len(text[position:].lstrip("\ufeff\0 \t\r\n"))
            if blank == len(text):
                break
            attempts += blank == position
            position = blank if blank > position else _next_record(text, position + 1)
            if position < 0:
                break
            continue
        if not isinstance(row, dict):
            return rows, False
        rows.append(row)
        if position >= len(text) - 1:
            break
    return rows, not attempts


def _next_record(text: str, position: int) -> int:
    # An object that follows `:`, `,` or `[` is a piece of the damaged record, not a record.
    while (position := text.find('{"', position)) > 0 and text[max(0, position - 2) : position].rstrip()[-1:] in ":,[":
        position += 1
    return position
