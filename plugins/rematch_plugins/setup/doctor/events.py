"""What a host has stopped sending. Its own transcript shows what should have come."""

from collections.abc import Iterator, Sequence

from rematch_core.api import Input, Record, ToolCall, ToolResult, TurnEnd

#: Every host shows these tools to hooks. Some keep others to themselves.
_HOOKED_TOOLS = ("shell", "edit", "write")


def missing_from_events(live: Sequence[Record], stored: Sequence[Record]) -> Iterator[str]:
    """Each kind of thing that one session had, and of which not one was reported."""
    kinds = {type(record) for record in live}
    if _has_prompt(stored) and not any(isinstance(r, Input) and r.text for r in live):
        yield "prompts"
    if _completed_calls(stored):
        if ToolCall not in kinds:
            yield "tool calls"
        if ToolResult not in kinds:
            yield "tool results"
    # The event of the latest turn may still be on its way.
    ends = [record for record in stored if isinstance(record, TurnEnd) and not record.agent]
    if len(ends) > 1 and TurnEnd not in kinds:
        yield "ends of turns"
    calls = _completed_calls(live)
    commands = [call.command for call in calls if call.tool == "shell"]
    if commands and not any(commands):
        yield "commands of shell calls"
    for tool in ("edit", "write"):
        paths = [call.paths for call in calls if call.tool == tool]
        if paths and not any(paths):
            yield f"paths of {tool}s"


def _has_prompt(records: Sequence[Record]) -> bool:
    return any(
        isinstance(record, Input) and record.how == "typed" and not record.agent
        for record in records
    )


def _completed_calls(records: Sequence[Record]) -> list[ToolCall]:
    """A call that the model got wrong fails, and may reach no hook."""
    done = {record.id for record in records if isinstance(record, ToolResult) and not record.error}
    return [
        record
        for record in records
        if isinstance(record, ToolCall) and record.tool in _HOOKED_TOOLS and record.id in done
    ]
