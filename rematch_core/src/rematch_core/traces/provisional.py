"""Live calls from a host whose hooks give no id, and their copies in its transcript."""

from collections import defaultdict

from rematch_core.traces.records import Firing, Record, ToolCall, ToolResult

#: The start of an id that an adapter made up.
PROVISIONAL_ID = "provisional-"


def adopt_ids(live: list[Record], transcript: list[Record]) -> None:
    """Give each such call its copy's id, in its result and its denials too."""
    calls = [r for r in live if isinstance(r, ToolCall) and r.id.startswith(PROVISIONAL_ID)]
    if not calls:
        return
    copies: defaultdict[object, list[ToolCall]] = defaultdict(list)
    for record in transcript:
        if isinstance(record, ToolCall):
            copies[_likeness(record)].append(record)
    ids = {}
    for call in calls:
        if alike := copies[_likeness(call)]:
            ids[call.id] = alike.pop(_position(alike, call.at)).id
    for record in live:
        if isinstance(record, ToolCall | ToolResult):
            record.id = ids.get(record.id, record.id)
        elif isinstance(record, Firing):
            record.denied = ids.get(record.denied, record.denied)


def _likeness(call: ToolCall) -> object:
    return call.tool, call.command, tuple(call.paths)


def _position(alike: list[ToolCall], at: float) -> int:
    """The last copy from before the hook ran, or else the first after it.

    Earlier ones never reached a hook, or were made before rematch was on.
    """
    for position, copy in enumerate(alike):
        if copy.at > at:
            return max(0, position - 1)
    return len(alike) - 1
