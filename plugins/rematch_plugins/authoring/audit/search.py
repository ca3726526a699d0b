"""One pass over stored sessions, for repeated rules, opened skills, and calls that a
hook would have denied.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rematch_core.api import (
    Delivery,
    Json,
    Matcher,
    Start,
    ToolCall,
    Traces,
    command_screen,
    exchanges,
    load_target,
)
from rematch_plugins.authoring.audit.repeats import Repeats
from rematch_plugins.authoring.audit.rules import Rule
from rematch_plugins.authoring.usage import opened_skills


class Repeat(NamedTuple):
    rule: int
    record: str
    at: float
    quote: str


@dataclass
class Seen:
    """What one session showed. Rules are named by their position."""

    session: str
    repeats: list[Repeat] = field(default_factory=list)
    #: The ids of the calls that break each rule.
    breaches: dict[int, list[str]] = field(default_factory=dict)
    opened: set[str] = field(default_factory=set)
    offered: set[str] = field(default_factory=set)


class _Blocks:
    def __init__(self, matches: dict[int, Json]) -> None:
        self._on_commands = {
            number: Matcher(match) for number, match in matches.items() if "command" in match
        }
        self._on_edits = {
            number: Matcher(match) for number, match in matches.items() if "command" not in match
        }
        self._screen = command_screen(*(matches[number] for number in self._on_commands))

    def denying(self, call: ToolCall) -> list[int]:
        if call.command and not (self._on_commands and self._screen(call)):
            return []
        matchers = self._on_commands if call.command else self._on_edits
        return [number for number, matcher in matchers.items() if matcher.matches(call)]


def search(
    traces: Traces,
    rules: Sequence[Rule],
    matches: dict[int, Json],
    flagger: str,
    sessions: Sequence[str],
) -> list[Seen]:
    """This may run in another process, so the flagger is given by its target."""
    repeats = Repeats(rules, load_target(flagger))
    blocks = _Blocks(matches)
    found = []
    for key in sessions:
        seen = Seen(key)
        records = list(traces.read(key))
        for record in records:
            seen.opened.update(opened_skills(record))
            if isinstance(record, Start | Delivery):
                seen.offered.update(record.offered)
            elif isinstance(record, ToolCall):
                for number in blocks.denying(record):
                    seen.breaches.setdefault(number, []).append(record.id)
        for exchange in exchanges(records):
            typed = exchange.input
            seen.repeats += [
                Repeat(n, typed.id, typed.at, quote)
                for n, quote in repeats.in_exchange(exchange).items()
            ]
        found.append(seen)
    return found
