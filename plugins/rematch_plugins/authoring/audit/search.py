"""One pass over stored sessions, for broken rules, failing commands and opened skills."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rematch_core.api import (
    Delivery,
    Json,
    Matcher,
    Record,
    Start,
    ToolCall,
    ToolResult,
    Traces,
    compile_pattern,
    one_line,
    simple_commands,
)
from rematch_plugins.authoring.usage import opened_skills
from rematch_plugins.counting.opportunities import Rule, RuleIndex
from rematch_plugins.kit.excerpts import describe_call
from rematch_plugins.modes.enforcement import predicates_for

_CALL_LENGTH = 200
_STEPS = 8
_STEP_LENGTH = 120
_ERROR_LENGTH = 160


class Call(NamedTuple):
    #: A fork repeats its parent's records under the same ids.
    record: str
    session: str
    at: float
    what: str
    #: For a breach: the calls that led up to it.
    earlier: tuple[str, ...] = ()
    #: For a command that failed: the start of its output.
    error: str | None = None


@dataclass
class Seen:
    """What one session showed."""

    session: str
    #: By the hook's position.
    breaches: dict[int, list[Call]] = field(default_factory=dict)
    #: By the command.
    runs: dict[str, list[Call]] = field(default_factory=dict)
    opened: set[str] = field(default_factory=set)
    offered: set[str] = field(default_factory=set)


def search(
    traces: Traces, hooks: Sequence[Json], commands: frozenset[str], sessions: Sequence[str]
) -> list[Seen]:
    specs = list(map(predicates_for, hooks))
    rules = [Rule({}, spec.get("mistake", {}), spec.get("omission")) for spec in specs]
    index = RuleIndex(rules) if rules else None
    found = []
    for key in sessions:
        seen = Seen(key)
        records = list(traces.read(key))
        for record in records:
            seen.opened.update(opened_skills(record))
            if isinstance(record, Start | Delivery):
                seen.offered.update(record.offered)
        for number, narrowed in enumerate(index.narrow(records) if index else ()):
            if lapses := rules[number].lapses(narrowed):
                wrong = {id(lapse.record) for lapse in lapses}
                seen.breaches[number] = list(_breaches(key, records, wrong, hooks[number]))
        for command, call in _runs(key, records, commands):
            seen.runs.setdefault(command, []).append(call)
        found.append(seen)
    return found


def _breaches(key: str, records: list[Record], wrong: set[int], hook: Json) -> Iterator[Call]:
    made_due = Matcher(hook["after"], broad=True) if "after" in hook else None
    steps: list[ToolCall] = []
    for record in records:
        if id(record) in wrong:
            earlier = steps[-_STEPS:] if "expect" in hook else []
            cause = next(filter(made_due.matches, reversed(steps)), None) if made_due else None
            if cause and cause not in earlier:
                earlier.insert(0, cause)
            described = tuple(describe_call(step, _STEP_LENGTH) for step in earlier)
            name = record.id if isinstance(record, ToolCall) else str(record.at)
            yield Call(name, key, record.at, _describe(record, hook), described)
        if isinstance(record, ToolCall) and record.tool not in ("read", "search"):
            steps.append(record)


def _describe(record: Record, hook: Json) -> str:
    if not isinstance(record, ToolCall):
        return "the end of a turn"
    match = hook.get("match", {})
    if match.get("content"):
        holds = compile_pattern(match["content"])
        rows = (row for row in record.content.split("\n") if holds(row.encode(errors="replace")))
        return f"{describe_call(record, _STEP_LENGTH)}: {one_line(next(rows, ''), _STEP_LENGTH)}"
    if len(record.command) > _CALL_LENGTH:
        commands = simple_commands(record.command)
        place = next(Matcher(match or hook.get("before", {})).places(record), 0)
        if place < len(commands):
            return f"shell: {one_line(commands[place].text, _CALL_LENGTH)}"
    return describe_call(record, _CALL_LENGTH)


def _runs(key: str, records: list[Record], commands: frozenset[str]) -> Iterator[tuple[str, Call]]:
    """Each run of one of `commands`. In a longer shell line, a failure may be another's."""
    waiting: dict[str, tuple[ToolCall, list[str], bool]] = {}
    for record in records:
        if isinstance(record, ToolCall) and any(one in record.command for one in commands):
            run = [one.text for one in simple_commands(record.command) if one.program != "cd"]
            waiting[record.id] = record, [one for one in run if one in commands], len(run) == 1
        elif isinstance(record, ToolResult) and record.id in waiting:
            call, named, is_alone = waiting.pop(record.id)
            if record.error and not is_alone:
                continue
            error = one_line(record.output, _ERROR_LENGTH) if record.error else None
            what = one_line(call.command, _CALL_LENGTH)
            for command in named:
                yield command, Call(call.id, key, call.at, what, error=error)


def by_record(calls: Iterable[Call]) -> list[Call]:
    """Each call once, the latest first."""
    return sorted({call.record: call for call in calls}.values(), key=lambda call: -call.at)
