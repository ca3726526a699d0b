"""Searching stored sessions for an entry's situation, its lapses, and its hook's firings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rematch_core.api import (
    SHARED,
    HookMode,
    Input,
    Json,
    Matcher,
    OfferedLesson,
    Record,
    Start,
    ToolCall,
    Traces,
    command_screen,
    one_line,
    replay,
)
from rematch_plugins.counting.asked import mentions
from rematch_plugins.counting.opportunities import Rule
from rematch_plugins.kit.stems import stems

#: An objection in these words alone can only be about the last call.
_BARE_OBJECTION = frozenset(stems("wrong stop nope wait again told said undo way"))


@dataclass(frozen=True)
class Search:
    when: Json
    mistake: Json
    #: For a hook: its mode and settings.
    mode: HookMode | None = None
    settings: Json = field(default_factory=dict)
    omission: Json = field(default_factory=dict)
    #: By harness, the tools whose calls no hook is shown.
    unhooked: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: By branch, the lessons that a hook such as `remind` would deliver.
    lessons: Mapping[str, Sequence[OfferedLesson]] = field(default_factory=dict)


class Hit(NamedTuple):
    """A mistake, an omission, or a firing of the hook."""

    session: str
    at: float
    what: str
    #: The id of the next thing that the user typed, and whether it speaks of this call.
    answer: str
    named: bool


class Sighting(NamedTuple):
    session: str
    #: The calls in which the entry's situation came up.
    applied: int
    hits: list[Hit]


def scan(traces: Traces, search: Search, sessions: Sequence[str]) -> list[Sighting]:
    """The sessions in which anything was found."""
    rule = Rule(search.when, search.mistake, search.omission)
    screen = _screen(search)
    found = []
    for key in sessions:
        records = [one for one in traces.read(key) if not isinstance(one, ToolCall) or screen(one)]
        sighting = _scan_session(key, records, search, rule)
        if sighting.applied or sighting.hits:
            found.append(sighting)
    return found


def _screen(search: Search) -> Callable[[ToolCall], bool]:
    acts_on = {}
    if search.mode:
        # A mode with a `match` acts only on calls that match it. Any other must see every call.
        acts_on = search.settings.get("match", {"tool": ".*"})
    return command_screen(search.when, search.mistake, acts_on, *search.omission.values())


def _scan_session(key: str, records: list[Record], search: Search, rule: Rule) -> Sighting:
    if search.mode:
        unhooked = search.unhooked.get(key.partition("/")[0], ())
        branch = next((record.branch for record in records if isinstance(record, Start)), "")
        lessons = search.lessons.get(branch) or search.lessons.get(SHARED, ())
        firings = replay(search.mode, search.settings, records, unhooked, lambda: lessons)
        wrong = {id(record) for record, _ in firings}
    else:
        wrong = {id(lapse.record) for lapse in rule.lapses(records)}
    when = Matcher(search.when, broad=True)
    calls = (record for record in records if isinstance(record, ToolCall))
    applied = sum(
        id(call) in wrong or (when.describes_calls and when.matches(call)) for call in calls
    )
    return Sighting(key, applied, _hits(key, records, wrong, search) if wrong else [])


def _hits(key: str, records: list[Record], wrong: set[int], search: Search) -> list[Hit]:
    mistake = search.settings.get("match") or search.mistake
    hits = []
    answer = Input(text="")
    is_last = False
    for record in reversed(records):
        if isinstance(record, Input) and record.human:
            answer = record
            is_last = True
        if id(record) in wrong:
            named = isinstance(record, ToolCall) and mentions(answer.text, mistake, record)
            bare = is_last and set(stems(answer.text)) <= _BARE_OBJECTION
            hits.append(Hit(key, record.at, _describe(record), answer.id, named or bare))
        is_last = is_last and not isinstance(record, ToolCall)
    return hits


def _describe(record: Record) -> str:
    if isinstance(record, ToolCall):
        return one_line(record.command or f"{record.tool} {' '.join(record.paths)}", 200)
    return f"({record.kind.replace('_', ' ')})"
