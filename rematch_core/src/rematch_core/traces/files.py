"""Traces on disk: a folder per session, holding one append-only JSONL part per source."""

import hashlib
import heapq
import json
import os
import re
import shutil
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path

import orjson

from rematch_core.base.errors import NewerFormat
from rematch_core.base.root import Root
from rematch_core.traces.provisional import adopt_ids
from rematch_core.traces.records import (
    Abort,
    Delivery,
    End,
    Firing,
    Gap,
    Input,
    Record,
    Start,
    ToolCall,
    ToolResult,
    from_row,
    to_row,
)
from rematch_core.traces.seen import Seen
from rematch_core.traces.typed import heard, typed_text

_LIVE_ONLY = (Start, Delivery, Firing, End)
#: A host stamps its transcript a moment before or after it fires the event.
_CLOCK_SLACK = 0.5
#: Seconds from a prompt's hook to its row, in which other hooks may run.
_STORED_WITHIN = 10
#: A long input may have been cut in other places, but never in its opening.
_LONG_INPUT = 2_000
_OPENING = 200
_time = attrgetter("at")

FORMAT = 1
LIVE = "live"
#: The harness named in traces of what the user gave to a rematch command.
OWN_HARNESS = "rematch"

_HEADER = b'{"format":%d}\n' % FORMAT
_PORTABLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def reconcile(live: list[Record], imported: list[Iterator[Record]]) -> Iterator[Record]:
    """The transcript decides what happened as far as it reaches; the live trace adds
    what only it knows.
    """
    if not imported:
        return iter(live)
    history = _distinct(imported[0] if len(imported) == 1 else heapq.merge(*imported, key=_time))
    if not live:
        return history
    transcript = list(history)
    adopt_ids(live, transcript)
    own = [record for record in live if isinstance(record, _LIVE_ONLY)]
    unseen = _missing_from(
        transcript, [record for record in live if not isinstance(record, _LIVE_ONLY)]
    )
    return heapq.merge(own, transcript, unseen, key=_time)


def _distinct(records: Iterable[Record]) -> Iterator[Record]:
    seen = Seen()
    for record in records:
        if seen.add(record) or not record.id:
            yield record


def _likeness(record: Input) -> str:
    """What a live input shares with its imported copy, even if the two were stored by
    different releases.
    """
    text = typed_text(record.text) or record.text.strip()
    return text[:_OPENING] if len(text) > _LONG_INPUT else text


def _missing_from(transcript: list[Record], live: list[Record]) -> list[Record]:
    """The live records that the transcript neither holds nor overrules.

    Marks inputs that were seen not to be human.
    """
    known = {(record.kind, record.id) for record in transcript}
    main = [
        record for record in transcript if not record.agent and not isinstance(record, _LIVE_ONLY)
    ]
    reach = max(map(_time, main), default=0.0)
    stops = [record.at for record in main if isinstance(record, Abort)]
    inputs: defaultdict[str, deque[Input]] = defaultdict(deque)
    # A fork's transcript opens with its parent's inputs, so pair them up from the end.
    for record in main:
        if isinstance(record, Input):
            inputs[_likeness(record)].append(record)
    missing: list[Record] = []
    reworded: list[Input] = []
    for record in reversed(live):
        if isinstance(record, ToolCall | ToolResult):
            keep = (record.kind, record.id) not in known
        elif isinstance(record, Input):
            twins = inputs[_likeness(record)]
            if twins and record.at <= max(reach, twins[-1].at) + _CLOCK_SLACK:
                twin = twins.pop()
                keep = False
                twin.human = twin.human and record.human is not False
            else:
                keep = record.human is True or record.at > reach
                if record.human is False and record.starts_turn:
                    reworded.append(record)
        elif isinstance(record, Abort):
            keep = record.at > reach and not (stops and record.at - stops[-1] < 2 * _CLOCK_SLACK)
        else:
            keep = record.at > reach + _CLOCK_SLACK
        if keep:
            missing.append(record)
    _overrule(reworded, [record for twins in inputs.values() for record in twins])
    return missing[::-1]


def _overrule(not_human: list[Input], unpaired: list[Input]) -> None:
    """A hook may be given a prompt as the host expanded it, and the transcript keep it as sent."""
    for record in not_human:
        later = [twin for twin in unpaired if -_CLOCK_SLACK < twin.at - record.at < _STORED_WITHIN]
        if later:
            min(later, key=_time).human = False


def portable(name: str) -> str:
    """`name` if it is safe as a file name everywhere, else a hash of it."""
    if _PORTABLE.fullmatch(name):
        return name
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


def session_key(harness: str, session_id: str) -> str:
    """The key under which a host's session is stored."""
    return f"{portable(harness)}/{portable(session_id)}"


def _line(record: Record) -> bytes:
    row = to_row(record)
    try:
        return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:
        # JavaScript hosts can send half an emoji, and any host a number past 64 bits
        return json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n"


def append(path: Path, records: Iterable[Record]) -> int:
    """Add records in one write, so that two processes' lines cannot mix.

    Returns the bytes written.
    """
    data = b"".join(map(_line, records))
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, flags, 0o600)
    try:
        if os.lseek(descriptor, 0, os.SEEK_END) == 0:
            data = _HEADER + data
        else:
            os.lseek(descriptor, -1, os.SEEK_END)
            # a killed writer's half line must not swallow the next record
            if os.read(descriptor, 1) != b"\n":
                data = b"\n" + data
        if os.write(descriptor, data) != len(data):
            raise OSError(f"no room left to write {path}")
        return len(data)
    finally:
        os.close(descriptor)


def read_part(path: Path, offset: int = 0) -> Iterator[Record]:
    """The records in one file of a trace, from the byte `offset` on."""
    with path.open("rb") as lines:
        lines.seek(offset)
        for line in lines:
            try:
                row = orjson.loads(line)
                if "t" in row:
                    yield from_row(row)
                elif row["format"] > FORMAT:
                    raise NewerFormat(path)
            except (ValueError, KeyError, TypeError):
                # An imported part is written again after a kill, so only a live one has lost
                # anything.
                if path.stem == LIVE and line.strip() and line.endswith(b"\n"):
                    yield Gap()


class Traces:
    """The stored records of all sessions."""

    def __init__(self, root: Root) -> None:
        self._folder = root.traces

    def part(self, session: str, name: str = LIVE) -> Path:
        return self._folder / session / f"{name}.jsonl"

    def parts(self, session: str) -> list[Path]:
        folder = self._folder / session
        try:
            names = os.listdir(folder)  # a glob takes several times as long
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [folder / name for name in sorted(names) if name.endswith(".jsonl")]

    def size(self, session: str) -> int:
        """Grows with every record, so it tells whether work done on a session is out of date."""
        return sum(part.stat().st_size for part in self.parts(session))

    def read(self, session: str) -> Iterator[Record]:
        """The session's one set of records, however many times and ways it was recorded."""
        parts = self.parts(session)
        live = [record for part in parts if part.stem == LIVE for record in read_part(part)]
        return heard(reconcile(live, [read_part(part) for part in parts if part.stem != LIVE]))

    def quote(self, session: str, record_id: str) -> str:
        """What the user typed in one input; empty once the session is forgotten."""
        from rematch_core.base.redact import redact  # `status` reads traces, and must start quickly

        typed = (r.text for r in self.read(session) if isinstance(r, Input) and r.id == record_id)
        return redact(next(typed, ""))

    def erase(self, session: str) -> None:
        if (self._folder / session).exists():
            shutil.rmtree(self._folder / session)
