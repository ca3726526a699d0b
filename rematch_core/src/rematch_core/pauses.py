"""What the hosts wrote while rematch was off, told by comparing their files, since a
clock can jump.
"""

import hashlib
import json
import math
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rematch_core.base.files import write_atomic
from rematch_core.contracts.harness import Found, History
from rematch_core.declarations import Harness, load_target
from rematch_core.parts import Parts
from rematch_core.traces.files import session_key
from rematch_core.traces.records import Record
from rematch_core.traces.source import Source
from rematch_core.traces.unrecorded import Unrecorded

#: Files changed this lately are read when rematch goes off, newest first, up to a total size.
_RECENT_SECONDS = 24 * 3600
_RECENT_BYTES = 200_000_000
#: A host's records can be this far out of order with no jump of the clock.
_DISORDER_SECONDS = 60


class _Before(NamedTuple):
    """A history file, when rematch went off."""

    stamp: str = ""
    changed: float = -math.inf
    #: None if it was not read.
    records: list[str] | None = None


def record_mark(record: Record) -> str:
    """The same in a fork's copy of the record, and free of its text."""
    return _hash(f"{record.kind} {record.id} {record.at}")


def history_files(place: Path, histories: Iterable[History]) -> Iterator[Path]:
    """A file is taken as given. In a folder, only files with a name that some host uses."""
    place = place.resolve()
    histories = list(histories)
    if place.is_file():
        yield place
    for folder, _, names in os.walk(place):
        for path in (Path(folder, name) for name in sorted(names)):
            if any(history.claims(path) for history in histories) and path.is_file():
                yield path


class Pauses:
    """Tells what the hosts' histories gained while rematch was off."""

    def __init__(self, app: Parts) -> None:
        self._app = app
        self._before = app.root.pause
        self._marks = app.root.unrecorded / "records"

    def begin(self) -> None:
        """Note what the histories hold now."""
        files: list[tuple[float, int, Path, History]] = []
        for path, history in self._files().items():
            with suppress(OSError):
                stat = path.stat()
                files.append((stat.st_mtime, stat.st_size, path, history))
        before = {}
        room = _RECENT_BYTES
        for changed, size, path, history in sorted(files, key=lambda file: -file[0]):
            with self._app.warning_on_failure(f"Could not read {path}"):
                stamp = history.stamp(path)
                records = None
                if changed > time.time() - _RECENT_SECONDS and size <= room:
                    room -= size
                    records = [record_mark(found.record) for found in _read(history, path)]
                before[_hash(str(path))] = _Before(stamp, changed, records)
        write_atomic(self._before, json.dumps(before))

    def end(self) -> None:
        write_atomic(self._marks, "\n".join(sorted(self._paused())))
        self._before.unlink(missing_ok=True)

    def marks(self) -> frozenset[str]:
        """The `record_mark` of all that no import may store, in whichever file it turns up."""
        marks = set(self._paused())
        for unrecorded in Unrecorded.all(self._app.root):
            with self._app.warning_on_failure(
                f"Could not read the history of {unrecorded.session}"
            ):
                marks.update(self._marks_of(unrecorded))
        return frozenset(marks)

    def _marks_of(self, unrecorded: Unrecorded) -> list[str]:
        """A fork copies the records of a session that ran with `REMATCH_OFF`, and may
        not name it.
        """
        stamp = ""
        marks: list[str] = []
        with suppress(FileNotFoundError):
            stamp, *marks = unrecorded.marks.read_text(encoding="utf-8").split("\n")
        name, _, session_id = unrecorded.session.partition("/")
        targets = {harness.name: harness.history for harness in self._app.plugins.all(Harness)}
        if not (targets.get(name) and unrecorded.transcript.exists()):
            return marks
        history = load_target(targets[name])
        path = Path(os.fsdecode(unrecorded.transcript.read_bytes()))
        if path.is_file() and (now := _hash(history.stamp(path))) != stamp:
            until = unrecorded.until()
            marks = [
                record_mark(record)
                for session, record in history.read(Source(path, only=[session_id]))
                if session_key(name, session) == unrecorded.session and record.at < until
            ]
            write_atomic(unrecorded.marks, "\n".join([now, *marks]))
        return marks

    def _paused(self) -> frozenset[str]:
        """The marks of all that was written in a pause, one that still lasts included."""
        marks: set[str] = set()
        with suppress(FileNotFoundError):
            marks.update(self._marks.read_text(encoding="utf-8", errors="replace").split())
        try:
            before = json.loads(self._before.read_bytes())
        except FileNotFoundError:
            return frozenset(marks)
        except ValueError:
            self._app.warn(
                f"{self._before} is damaged, so only the clock tells what was typed while off."
            )
            return frozenset(marks)
        for path, history in self._files().items():
            earlier = _Before(*before.get(_hash(str(path)), ()))
            with self._app.warning_on_failure(f"Could not read {path}"):
                if history.stamp(path) != earlier.stamp:
                    marks.update(_added(_read(history, path), earlier))
        return frozenset(marks)

    def _files(self) -> dict[Path, History]:
        app = self._app
        files: dict[Path, History] = {}
        # A session may keep its transcript where this shell's variables do not point.
        traced = [session for session in app.sessions.recent(limit=100) if session.transcript]
        for harness in filter(lambda harness: harness.history, app.plugins.all(Harness)):
            with app.warning_on_failure(f"Could not find the history of {harness.name}"):
                history = load_target(harness.history)
                places = list(history.locate(app.policy.model_dump()))
                places += [Path(s.transcript) for s in traced if s.harness == harness.name]
                for place in places:
                    files |= dict.fromkeys(history_files(place, [history]), history)
        return files


def _added(records: Iterable[Found], before: _Before) -> Iterator[str]:
    if before.records is not None:
        yield from {record_mark(found.record) for found in records} - set(before.records)
        return
    # What an unread file held ends where a session's times pass the file's own, or step back.
    latest: dict[str, float] = {}
    for session, record in records:
        reached = latest.get(session, -math.inf)
        if record.at > before.changed + 1 or 0 < record.at < reached - _DISORDER_SECONDS:
            reached = math.inf
        latest[session] = max(reached, record.at)
        if reached == math.inf:
            yield record_mark(record)


def _read(history: History, path: Path) -> Iterable[Found]:
    return history.read(Source(path)) if history.recognises(path) else ()


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
