"""Searching stored sessions for an entry's situation, its mistake, and what its hook
would have done.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rematch_core.api import (
    HookMode,
    Input,
    Json,
    Matcher,
    Record,
    ToolCall,
    Traces,
    command_screen,
    one_line,
    replay,
)


@dataclass(frozen=True)
class Search:
    when: Json
    mistake: Json
    #: For a hook: its mode and settings.
    mode: HookMode | None = None
    settings: Json = field(default_factory=dict)


class Hit(NamedTuple):
    """A mistake, or a firing of the hook."""

    session: str
    at: float
    what: str
    #: The id of the next thing that the user typed.
    answer: str


class Sighting(NamedTuple):
    session: str
    #: The calls in which the entry's situation came up.
    applied: int
    hits: list[Hit]


def scan(traces: Traces, search: Search, sessions: Sequence[str]) -> list[Sighting]:
    """The sessions in which anything was found."""
    when = Matcher(search.when)
    mistake = Matcher(search.mistake)
    # A mode with a `match` acts only on calls that match it. Any other must see every call.
    acts_on = search.settings.get("match", {"tool": ".*"}) if search.mode else {}
    screen = command_screen(search.when, search.mistake, acts_on)
    found = (
        _scan_session(key, list(traces.read(key)), search, when, mistake, screen)
        for key in sessions
    )
    return [sighting for sighting in found if sighting.applied or sighting.hits]


def _scan_session(
    key: str,
    trace: list[Record],
    search: Search,
    when: Matcher,
    mistake: Matcher,
    screen: Callable[[ToolCall], bool],
) -> Sighting:
    records = [record for record in trace if not isinstance(record, ToolCall) or screen(record)]
    calls = [record for record in records if isinstance(record, ToolCall)]
    wrong: list[Record] = [
        call for call in calls if mistake.describes_calls and mistake.matches(call)
    ]
    if search.mode:
        wrong = [record for record, _ in replay(search.mode, search.settings, records)]
    marked = set(map(id, wrong))
    applied = sum(
        id(call) in marked or (when.describes_calls and when.matches(call)) for call in calls
    )
    hits = []
    answer = ""
    for record in reversed(records if wrong else []):
        if id(record) in marked:
            what = (
                record.command or f"{record.tool} {' '.join(record.paths)}"
                if isinstance(record, ToolCall)
                else ""
            )
            hits.append(
                Hit(
                    key,
                    record.at,
                    one_line(what, 200) or f"({record.kind.replace('_', ' ')})",
                    answer,
                )
            )
        if isinstance(record, Input) and record.human:
            answer = record.id
    return Sighting(key, applied, hits)
