"""Reading transcripts that are JSON lines: streaming, incremental, and tolerant of damage."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import orjson

from rematch_core.api import Found, Gap, Json, Record, Source, Start, redact
from rematch_harness_kit.fields import digest_of

_LONG_LINE = 4 * 1024 * 1024
#: The most that a line may hold once its long strings are shortened.
_PARSED_LIMIT = 32 * 1024 * 1024
#: Bytes kept at each end of a string, which is more than redaction looks at.
_KEPT = 100_000
_RESYNC_ATTEMPTS = 8
#: The first form is only quicker. It reads an image, which has no escaped quote.
_STRING = re.compile(rb'"[^"]*+(?<!\\)"|"(?:[^"\\]++|\\.)*+"?')
_BARE_QUOTE = re.compile(rb'"(?<!\\")')
#: A place that is inside neither an escape nor a character.
_SAFE_CUT = re.compile(rb"(?:[^\\]{6}|\\n)(?![\x80-\xbf])")
_decode = json.JSONDecoder(strict=False).raw_decode

#: A longer line is skipped, and reported.
LINE_LIMIT = 256 * 1024 * 1024
#: A file is recognised by this many lines, or this many bytes, at its start.
HEAD_LINES = 50
HEAD_BYTES = 32 * 1024 * 1024
_ANCHOR_BYTES = 256
_BAD_SHAPE = (KeyError, TypeError, AttributeError, ValueError, IndexError)


def parse_line(line: bytes) -> tuple[list[Json], bool]:
    """Every object on a line, and whether that was all of it.

    Two records can share a line, or one follow a stump.
    """
    if len(line) > _LONG_LINE:
        if _may_hold_long_string(line):
            line = _STRING.sub(_shortened, line)
        if len(line) > _PARSED_LIMIT:
            return [], False
    try:
        row = orjson.loads(line)
    except orjson.JSONDecodeError:
        return _salvage(line.decode(errors="replace"))
    if isinstance(row, dict):
        return ([row], True)
    return ([], False)


def _may_hold_long_string(line: bytes) -> bool:
    """A compaction repeats megabytes of short strings, and they need not be looked at singly."""
    starts = range(0, len(line) - _KEPT, _KEPT)
    return not all(_BARE_QUOTE.search(line, start, start + _KEPT) for start in starts)


def _shortened(found: re.Match[bytes]) -> bytes:
    """Only the ends of a string are ever stored, and one emoji would make the whole
    take four times its size.
    """
    line = found.string
    start, end = found.span()
    head = end - start > 3 * _KEPT and _SAFE_CUT.search(
        line, start + _KEPT, start + _KEPT + _KEPT // 4
    )
    tail = head and _SAFE_CUT.search(line, end - _KEPT - _KEPT // 4, end - _KEPT)
    if head and tail:
        return line[start : head.end()] + b" " + line[tail.end() : end]
    return found[0]


def _salvage(text: str) -> tuple[list[Json], bool]:
    rows: list[Json] = []
    position = 0
    attempts = 0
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
    while (position := text.find('{"', position)) > 0:
        before = text[max(0, position - 2) : position].rstrip()
        if before[-1:] not in ":,[":
            break
        position += 1
    return position


class TranscriptReader:
    """Turns one file's rows into records.

    Subclass it, and set `session` and `start` before the first record.
    """

    def __init__(self, path: Path, state: Json) -> None:
        self.path = path
        #: Kept between readings of a growing file. It must be JSON, and hold no unredacted text.
        self.state = state
        self.session = ""
        self.start = Start(id="start")

    def feed(self, row: Json) -> Iterable[Record]:
        raise NotImplementedError


class JsonlHistory:
    """A `History` for a host that appends to one file per session.

    Subclasses state only what differs.
    """

    reader: type[TranscriptReader]

    def locate(self, settings: Json) -> Iterable[Path]:
        raise NotImplementedError

    def is_own(self, row: Json) -> bool:
        """Whether a row near the start of a file marks it as this host's."""
        raise NotImplementedError

    def open(self, path: Path) -> IO[bytes]:
        return path.open("rb", buffering=1 << 18)

    def claims(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def companions(self, transcript: Path) -> Iterable[Path]:
        return transcript.with_suffix("").rglob("*.jsonl")

    def stamp(self, path: Path) -> str:
        stat = path.stat()
        return f"{stat.st_size}.{stat.st_mtime_ns}"

    def recognises(self, path: Path) -> bool:
        with self.open(path) as file:
            for _ in range(HEAD_LINES):
                if any(map(self.is_own, parse_line(file.readline(HEAD_BYTES))[0])):
                    return True
                if file.tell() >= HEAD_BYTES:
                    break
        return False

    def read(self, source: Source) -> Iterator[Found]:
        cursor = source.cursor
        if cursor and not self._continues(source):
            cursor.clear()
        reader = self.reader(source.path, cursor.setdefault("state", {}))
        if cursor.get("session"):
            reader.session = cursor["session"]
            reader.start = Start(**cursor["start"])
        opened = False
        for record in self._records(source, reader):
            if reader.session and not opened:
                opened = True
                yield Found(reader.session, reader.start)
            if opened:
                yield Found(reader.session, record)
        cursor.update(
            session=reader.session,
            start=vars(reader.start) | {"remote": redact(reader.start.remote)},
        )

    def _continues(self, source: Source) -> bool:
        """Whether the bytes before the saved position are still there.

        A file's start is no test: omp rewrites it.
        """
        offset = source.cursor["offset"]
        with self.open(source.path) as file:
            file.seek(offset - source.cursor["anchor_length"])
            return bool(
                digest_of(file.read(source.cursor["anchor_length"])) == source.cursor["anchor"]
            )

    def _records(self, source: Source, reader: TranscriptReader) -> Iterator[Record]:
        cursor = source.cursor
        offset = cursor.get("offset", 0)
        number = cursor.get("lines", 0)
        anchor = b""
        damaged: list[int] = []
        torn = False
        with self.open(source.path) as file:
            file.seek(offset)
            while line := file.readline(LINE_LIMIT):
                rows, whole = parse_line(line) if len(line) < LINE_LIMIT else ([], False)
                if not whole and len(line) < LINE_LIMIT and not line.endswith(b"\n"):
                    # the host may be in the middle of writing it, so the position stays before it
                    torn = True
                    break
                for row in rows:
                    try:
                        yield from reader.feed(row)
                    except _BAD_SHAPE:
                        whole = False
                if not whole and number + 1 not in damaged[-1:]:
                    damaged.append(number + 1)
                    yield Gap(id=f"gap-{number + 1}")
                offset = offset + len(line)
                number = number + line.endswith(b"\n")
                anchor = line[-_ANCHOR_BYTES:]
                del line, rows  # or two huge lines in a row would be held at once
        if anchor or "offset" not in cursor:
            cursor.update(
                offset=offset, lines=number, anchor=digest_of(anchor), anchor_length=len(anchor)
            )
        if damaged or torn:
            source.report(_describe(damaged, number + 1 if torn else 0))


def _describe(damaged: list[int], torn: int) -> str:
    problems = []
    if damaged:
        listed = ", ".join(map(str, damaged[:5])) + (
            f" and {len(damaged) - 5} more" if damaged[5:] else ""
        )
        lines = f"lines {listed} are" if damaged[1:] else f"line {listed} is"
        problems.append(f"{lines} damaged (not a valid record, or over {LINE_LIMIT >> 20} MB)")
    if torn:
        problems.append(f"the last line, {torn}, is cut short and will be read once it is complete")
    return "; ".join(problems) + ". The rest was read."
