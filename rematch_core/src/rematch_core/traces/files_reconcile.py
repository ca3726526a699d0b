"""Merging what was traced live with what the host's transcript says."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from operator import attrgetter

from rematch_core.traces.records import Abort, Delivery, End, Firing, Input, Record, Start, ToolCall, ToolResult

_LIVE_ONLY = (Start, Delivery, Firing, End)
#: A host stamps its transcript a moment before or after it fires the event.
_CLOCK_SLACK = 0.5
_time = attrgetter("at")


def reconcile(live: list[Record], imported: list[Iterator[Record]]) -> Iterator[Record]:
    """The transcript decides what happened as far as it reaches; the live trace adds what only it knows."""
    if not imported:
        return iter(live)
    history = _distinct(imported[0] if len(imported) == 1 else heapq.merge(*imported, key=_time))
    if not live:
        return history
    transcript = list(history)
    own = [record for record in live if isinstance(record, _LIVE_ONLY)]
    unseen = _missing_from(transcript, [record for record in live if not isinstance(record, _LIVE_ONLY)])
    return heapq.merge(own, transcript, unseen, key=_time)


def _distinct(records: Iterable[Record]) -> Iterator[Record]:
    seen: set[tuple[str, str]] = set()
    for record in records:
        identity = (record.kind, record.id)
        if identity not in seen or not record.id:
            seen.add(identity)
            yield record


def _missing_from(transcript: list[Record], live: list[Record]) -> list[Record]:
    """The live records that the transcript neither holds nor overrules. Marks inputs that were seen not to be human."""
    known = {(record.kind, record.id) for record in transcript}
    main = [record for record in transcript if not record.agent and not isinstance(record, _LIVE_ONLY)]
    reach = max(map(_time, main), default=0.0)
    stops = [record.at for record in main if isinstance(record, Abort)]
    inputs: defaultdict[str, deque[Input]] = defaultdict(deque)
    # A fork's transcript opens with its parent's inputs, so pair them up from the end.
    for record in main:
        if isinstance(record, Input):
            inputs[record.text.strip()].append(record)
    missing: list[Record] = []
    for record in reversed(live):
        if isinstance(record, ToolCall | ToolResult):
            keep = (record.kind, record.id) not in known
        elif isinstance(record, Input):
            twins = inputs[record.text.strip()]
            if twins and record.at <= max(reach, twins[-1].at) + _CLOCK_SLACK:
                twin, keep = twins.pop(), False
                twin.human = twin.human and record.human is not False
            else:
                keep = record.human is True or record.at > reach
        elif isinstance(record, Abort):
            keep = record.at > reach and not (stops and record.at - stops[-1] < 2 * _CLOCK_SLACK)
        else:
            keep = record.at > reach + _CLOCK_SLACK
        if keep:
            missing.append(record)
    return missing[::-1]
