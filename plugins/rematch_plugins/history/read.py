"""Reading one history file into traces. It touches no database, so it can run in any process."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from rematch_core.api import (
    Gap,
    History,
    Json,
    Record,
    RematchError,
    Root,
    Scrubber,
    Seen,
    Session,
    Source,
    Start,
    Tombstones,
    ToolCall,
    Traces,
    Unrecorded,
    append,
    find_project,
    is_excluded,
    load_target,
    plural,
    read_part,
    record_mark,
    redact,
    scratch_beside,
    session_key,
)

#: Raising it has every file read again from its start. It ends a source's stamp and a part's name.
READING = 3
_BATCH = 1000

LARGE_BYTES = 32 * 1024 * 1024
_SHARES = 16


@dataclass(frozen=True)
class Setting:
    """What is the same for every file of a run."""

    root: Path
    #: Each harness's `History`, as a target.
    histories: dict[str, str]
    excluded: Sequence[str]
    tombstones: Tombstones
    #: The marks of records that were written while rematch was off.
    paused: frozenset[str] = frozenset()


@dataclass
class Job:
    path: Path
    size: int
    #: Empty when it is still to be recognised.
    harness: str = ""
    #: The reader's cursor, the calls whose results are to be withheld, and where each shell is.
    saved: Json = field(default_factory=dict)
    #: The ids of the live sessions that the file is read for; empty if all of it was asked for.
    only: Sequence[str] = ()
    shares: int = 1
    share: int = 0


@dataclass
class Outcome:
    job: Job
    #: Empty if the file could not be read, so that it is tried again.
    stamp: str = ""
    problem: str = ""
    skipped: bool = False
    #: The sessions written to. A summary is given when this file is all that there is of the
    #: session.
    sessions: dict[str, Session | None] = field(default_factory=dict)


class _Writer:
    """Appends one session's records from one file."""

    def __init__(self, setting: Setting, job: Job, key: str, start: Start) -> None:
        root = Root(setting.root)
        traces = Traces(root)
        name = hashlib.sha256(str(job.path).encode(errors="replace")).hexdigest()[:12]
        self._part = traces.part(key, f"history-{name}-{READING}")
        #: The same file, as earlier releases read it. The first gave its reading no number.
        endings = ["", *(f"-{number}" for number in range(2, READING))]
        self._earlier_parts = [traces.part(key, f"history-{name}{end}") for end in endings]
        project = find_project(start.cwd, start.remote)
        # Since an earlier reading, the folder may have gone, as worktrees do, or changed hands.
        branches = (record.branch for record in self._earlier() if isinstance(record, Start))
        start.branch = next(branches, "") or project.branch
        #: By call. They start at the repository's top, which a gone folder no longer shows.
        self._earlier_paths: dict[str, Sequence[str]] = {}
        if not os.path.isdir(start.cwd):
            calls = (record for record in self._earlier() if isinstance(record, ToolCall))
            self._earlier_paths = {call.id: call.paths for call in calls}
        self.scrubber = Scrubber(project, setting.excluded, job.saved.get("sealed", ()))
        self.scrubber.exclusion.cwd = start.cwd
        self.scrubber.exclusion.resume(job.saved.get("exclusion", {}).get(key, {}))
        self.summary = Session(key, job.harness, branch=start.branch, started=start.at)
        self.wanted = not is_excluded(start.cwd, setting.excluded) and not setting.tombstones.cover(
            self.summary
        )
        if 0 < start.at <= setting.tombstones.trimmed and not traces.parts(key):
            self.wanted = False
        off_until = Unrecorded(root, key).until()
        if off_until == math.inf:
            self.wanted = False
        if start.parent:  # a fork opens with its parent's records
            parent = Unrecorded(root, session_key(job.harness, start.parent))
            off_until = max(off_until, parent.last_seen())
        self._pauses = list(setting.tombstones.pauses)
        if off_until > 0:
            self._pauses.append((0, off_until))
        self._marks = setting.paused
        #: The latest record was left out.
        self.in_pause = False
        #: What waits for a record from outside a pause, so that a session which has none leaves no
        #: trace.
        self._held: list[Record] = []
        self._seen = Seen()
        self._batch: list[Record] = []
        self.malformed = 0

    def _earlier(self) -> Iterator[Record]:
        for part in reversed(self._earlier_parts):
            if part.exists():
                yield from read_part(part)

    def _keep_paths(self, call: ToolCall) -> None:
        paths = self._earlier_paths.get(call.id, ())
        if len(paths) == len(call.paths):
            call.paths = tuple(map(redact, paths))

    def add(self, record: Record) -> None:
        if self._pauses or self._marks:
            for kept in self._outside_pauses(record):
                self._store(kept)
        else:
            self._store(record)

    def _outside_pauses(self, record: Record) -> Sequence[Record]:
        paused = next((start for start, end in self._pauses if start <= record.at < end), None)
        if paused is None and self._marks and record_mark(record) in self._marks:
            paused = 0
        self.in_pause = paused is not None
        if paused is None:
            released = [*self._held, record]
            self._held = []
            return released
        gap = Gap(id=f"off-{paused}", at=record.at)
        if isinstance(record, Start):
            self._held = [record, gap]
        if self._held:
            return ()
        return (gap,)

    def _store(self, record: Record) -> None:
        if self.wanted and self._seen.add(record):
            try:
                record = self.scrubber.clean(record)
            except (TypeError, AttributeError):  # the host wrote something else where text belongs
                self.malformed += 1
                record = Gap(id=f"gap-{record.id}", at=record.at)
            if self._earlier_paths and isinstance(record, ToolCall):
                self._keep_paths(record)
            self._batch.append(record)
            self.summary.add(record)
            if len(self._batch) >= _BATCH:
                self.flush()

    def flush(self) -> None:
        if self._batch:
            self.summary.size += append(self._part, self._batch)
            self._batch = []

    def finish(self) -> None:
        """Of an earlier reading, only the records that the host has dropped since stay."""
        self.flush()
        earlier = [part for part in self._earlier_parts if part.exists()]
        if not (earlier and self._part.exists()):
            return
        now = {(record.kind, record.id) for record in read_part(self._part)}
        for part in earlier:
            stored = list(read_part(part))
            dropped = [record for record in stored if (record.kind, record.id) not in now]
            if not dropped:
                part.unlink()
            elif len(dropped) < len(stored):
                draft = scratch_beside(part)
                append(draft, dropped)
                draft.replace(part)


def read_files(setting: Setting, jobs: Iterable[Job]) -> list[Outcome]:
    return [read_file(setting, job) for job in jobs]


def read_file(setting: Setting, job: Job) -> Outcome:
    outcome = Outcome(job)
    try:
        _read(setting, job, outcome)
    except OSError as error:
        outcome.problem = f"{error.strerror or error}."
        outcome.skipped = True
        outcome.stamp = ""
    except Exception as error:
        if isinstance(error, RematchError):
            cause = str(error)
        else:
            cause = f"its reader failed ({type(error).__name__}: {error})."
        outcome.problem = cause
        outcome.skipped = True
        outcome.stamp = ""
    return outcome


def _read(setting: Setting, job: Job, outcome: Outcome) -> None:
    histories: dict[str, History] = {
        name: load_target(target) for name, target in setting.histories.items()
    }
    job.harness = job.harness or next(
        (name for name, kind in histories.items() if kind.recognises(job.path)), ""
    )
    if not job.harness:
        raise RematchError(
            f"it is not a session history of {' or '.join(histories) or 'any installed harness'}."
        )
    history = histories[job.harness]
    outcome.stamp = history.stamp(job.path)
    problems: list[str] = []
    source = Source(
        job.path,
        job.saved.get("cursor", {}),
        problems.append,
        only=job.only,
        shares=job.shares,
        share=job.share,
    )
    first_reading = not source.cursor
    writers: dict[str, _Writer] = {}
    writer: _Writer | None = None
    for session_id, record in history.read(source):
        if isinstance(record, Start) and session_id not in writers:
            if writer:
                writer.flush()
            key = session_key(job.harness, str(session_id))
            writers[session_id] = _Writer(setting, job, key, record)
            if writers[session_id].wanted:
                outcome.sessions[key] = None
            else:
                source.refused.add(session_id)
        writer = writers[session_id]
        writer.add(record)
    kept = [writer for writer in writers.values() if writer.wanted]
    for writer in kept:
        writer.finish()
        outcome.sessions[writer.summary.key] = writer.summary
    if malformed := sum(writer.malformed for writer in kept):
        problems.append(
            f"{plural(malformed, 'record')} had a field of the wrong type. The rest was read."
        )
    sealed = {call for writer in kept for call in writer.scrubber.sealed} or job.saved.get(
        "sealed", ()
    )
    states = job.saved.get("exclusion", {}) | {
        w.summary.key: w.scrubber.exclusion.saved() for w in kept
    }
    exclusion = {key: state for key, state in states.items() if state}
    job.saved = {}
    # The cursor of a forgotten, excluded or paused session may hold its text.
    if source.many or not writers or not all(writer.in_pause for writer in kept):
        job.saved = {"cursor": source.cursor, "sealed": sorted(sealed), "exclusion": exclusion}
    in_part = source.many and bool(job.only)
    outcome.stamp = "read in part" if in_part else outcome.stamp
    outcome.skipped = first_reading and not writers and not in_part
    outcome.problem = " ".join(problems) or ("it holds no conversation." if outcome.skipped else "")


def divide(job: Job, histories: Mapping[str, History]) -> list[Job]:
    if job.size >= LARGE_BYTES and not job.only:
        for name, history in histories.items():
            with suppress(OSError, RematchError):  # reading it whole reports the cause
                if hasattr(history, "divisible") and history.divisible(job.path):
                    share = replace(job, harness=name, size=job.size // _SHARES, shares=_SHARES)
                    return [
                        replace(share, share=number, saved=deepcopy(job.saved))
                        for number in range(_SHARES)
                    ]
    return [job]


def join(jobs: Iterable[Job], outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """One outcome for each of the undivided `jobs`."""
    by_file = groupby(outcomes, key=lambda outcome: outcome.job.path)
    for job, (_, group) in zip(jobs, by_file, strict=True):
        shares = list(group)
        if len(shares) == 1:
            yield shares[0]
        else:
            yield _joined(job, shares)


def _joined(job: Job, shares: list[Outcome]) -> Outcome:
    saved = deepcopy(job.saved)
    for share in shares:
        _take_changes(
            saved.setdefault("cursor", {}),
            job.saved.get("cursor", {}),
            share.job.saved.get("cursor", {}),
        )
    saved["sealed"] = sorted(
        {call for share in shares for call in share.job.saved.get("sealed", ())}
    )
    # A share that is merely empty is no problem.
    telling = [share for share in shares if not (share.skipped and share.stamp)] or shares
    return Outcome(
        replace(job, harness=shares[0].job.harness, saved=saved),
        stamp=_stamp({share.stamp for share in shares}),
        problem=" ".join(dict.fromkeys(share.problem for share in telling if share.problem)),
        skipped=all(share.skipped for share in shares),
        sessions={key: summary for share in shares for key, summary in share.sessions.items()},
    )


def _stamp(stamps: set[str]) -> str:
    """A file that changed while its shares were read is read again next time."""
    if "" in stamps:
        return ""
    if len(stamps) != 1:
        return "changed meanwhile"
    return stamps.pop()


def _take_changes(merged: Json, before: Json, after: Json) -> None:
    for key, value in after.items():
        if isinstance(value, dict):
            _take_changes(merged.setdefault(key, {}), before.get(key, {}), value)
        elif key not in before or value != before[key]:
            merged[key] = value
