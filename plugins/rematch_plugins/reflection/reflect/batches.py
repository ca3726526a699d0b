"""Putting unread prompts into questions for the classifier."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rematch_core.api import (
    ACTIVE,
    SHARED,
    App,
    Delivery,
    EntryState,
    Exchange,
    Matcher,
    Question,
    Record,
    Route,
    Session,
    Start,
    ToolCall,
    exchanges,
)
from rematch_plugins.kit.related import related
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reflection.reflect.progress import Prompts
from rematch_plugins.reflection.reflect.readers import Readers

#: With more prompts in a call, the asides in them are missed.
_PROMPTS = 60
#: What a classifier shows of one prompt at most, and the agent's words beside it, in bytes.
_LONGEST_PROMPT = 2500
_CONTEXT = 150
#: The tokens that the instructions and the known lessons take.
_ROOM = 3000
_KNOWN = 60


@dataclass
class Batch:
    said: list[Exchange] = field(default_factory=list)
    #: By the prompt's id.
    sessions: dict[str, Session] = field(default_factory=dict)
    times: dict[str, int] = field(default_factory=dict)
    size: int = 0
    #: The records of a session that was offered entries. It is read alone, since it votes on them.
    records: Sequence[Record] = ()


def batches(
    app: App, readers: Readers, route: Route, sessions: Sequence[Session]
) -> Iterator[Batch]:
    prompts = Prompts(app)
    room = max(readers.models.limits(route).input_tokens - _ROOM, _LONGEST_PROMPT) * 3
    waiting = {session.key: prompts.unread(session.key) for session in sessions}
    most = even_size(len({one.digest for own in waiting.values() for one in own}), _PROMPTS)
    seen: set[str] = set()
    batch = Batch()
    for session in sessions:
        unread = {p.record: p.digest for p in waiting[session.key] if p.digest not in seen}
        if not unread:
            continue
        records = app.trace_to_send(session.key)
        failures = readers.attempts.failures(session.key, route)
        # A reply may have been too long, or one session's prompts may be what the model fails on.
        limit = min(most, _PROMPTS >> 2 * failures)
        alone = session.offered or failures > 1
        if alone and batch.said:
            yield batch
            batch = Batch()
        for exchange in exchanges(records):
            digest = unread.get(exchange.input.id)
            if digest is None or digest in seen:
                continue
            seen.add(digest)
            size = _size(exchange)
            is_full = len(batch.said) >= limit or batch.size + size > room
            if batch.said and is_full:
                yield batch
                batch = Batch()
            batch.said.append(exchange)
            batch.sessions[exchange.input.id] = session
            batch.times[exchange.input.id] = prompts.times(digest)
            batch.size += size
            batch.records = records if session.offered else ()
        if alone and batch.said:
            yield batch
            batch = Batch()
    if batch.said:
        yield batch


def even_size(count: int, most: int) -> int:
    """Equal batches, since a small last one would pay for the instructions all the same."""
    return math.ceil(count / math.ceil(count / most)) if count else most


def _size(exchange: Exchange) -> int:
    return len(exchange.input.text[:_LONGEST_PROMPT].encode(errors="replace")) + _CONTEXT


def question(
    app: App, readers: Readers, route: Route, batch: Batch, *, with_known: bool
) -> tuple[Question, bool]:
    """The question, and whether it shows every lesson that a prompt could repeat."""
    offered = _offered(app, batch.records)
    lines = {state.id: _trigger_line(app, state) for state in offered}
    known = _known(app, readers, route, batch, set(lines)) if with_known else {}
    shown = _closest(app, batch, known)
    session = batch.sessions[batch.said[0].input.id]
    calls = None
    if any(_needs_a_reader(app, session, state) for state in offered):
        calls = [record for record in batch.records if isinstance(record, ToolCall)]
    opening = next((one for one in exchanges(batch.records) if one.opening), None)
    is_shown = opening is None or opening.input.id in batch.sessions
    asked = Question(
        batch.said,
        task="" if opening is None or is_shown else opening.input.text,
        entries=lines,
        calls=calls,
        sessions={record: session.key for record, session in batch.sessions.items()},
        times=batch.times,
        lessons=shown,
    )
    return asked, with_known and len(shown) == len(known)


def _known(
    app: App, readers: Readers, route: Route, batch: Batch, offered: set[str]
) -> dict[str, str]:
    """The gist of each lesson that this route may see, with those of the batch's
    repositories first.
    """
    branches = {SHARED, *(session.branch for session in batch.sessions.values())}
    lessons = Lessons(app).all()
    lessons.sort(key=lambda lesson: branches.isdisjoint(lesson.branches))
    return {
        lesson.id: gist
        for lesson in lessons
        if offered.isdisjoint(state.id for state in lesson.entries)
        and (gist := readers.gist(lesson, route))
    }


def _closest(app: App, batch: Batch, known: dict[str, str]) -> dict[str, str]:
    if len(known) <= _KNOWN:
        return known
    ids = list(known)
    typed = [exchange.input.text[:_LONGEST_PROMPT] for exchange in batch.said]
    alike = [ids[at] for found in related(app, typed, list(known.values())) for at in found[:5]]
    chosen = list(dict.fromkeys([*alike[: _KNOWN // 2], *ids]))[:_KNOWN]
    return {lesson: known[lesson] for lesson in chosen}


def _offered(app: App, records: Sequence[Record]) -> list[EntryState]:
    ids = {
        entry
        for record in records
        if isinstance(record, Start | Delivery)
        for entry in record.offered
    }
    states = filter(None, map(app.journal.state, sorted(ids)))
    return [state for state in states if state.last_good]


def _trigger_line(app: App, state: EntryState) -> str:
    report = app.library.report(state, state.last_good)
    return report.description or f"The hook {state.name}: {report.hook.get('condition', '')}"


def _needs_a_reader(app: App, session: Session, state: EntryState) -> bool:
    """Whether the session votes on the entry, and no pattern can tell that its
    situation came up.
    """
    if state.kind != "skill" or state.standing not in ACTIVE or session.thread in state.born_from:
        return False
    report = app.library.report(state, state.last_good)
    return not (Matcher(report.when).describes_calls or Matcher(report.mistake).describes_calls)
