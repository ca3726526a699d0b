"""One pass over stored sessions, for repeated rules, opened skills, and calls that a hook would have denied."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rematch_core.api import (
    FLAG_THRESHOLD,
    Delivery,
    Exchange,
    Json,
    Matcher,
    Start,
    ToolCall,
    Traces,
    command_screen,
    exchanges,
    load_target,
)
from rematch_plugins.audit.rules import Rule, is_insistent, overlap, said_in, sentences
from rematch_plugins.kit.opening import opened_skills

#: What follows this much of a prompt is a paste, and so is most of a prompt that is several times as long.
_OPENING_WORDS, _PASTE = 400, 1200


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


def search(
    traces: Traces, rules: Sequence[Rule], matches: dict[int, Json], flagger: str, sessions: Sequence[str]
) -> list[Seen]:
    by_stem = defaultdict(set)
    for number, rule in enumerate(rules):
        for clause in rule.clauses:
            for stem in clause.stems:
                by_stem[stem].add(number)
    on_commands = {number: Matcher(match) for number, match in matches.items() if "command" in match}
    on_edits = {number: Matcher(match) for number, match in matches.items() if "command" not in match}
    screen, flag = command_screen(*(matches[number] for number in on_commands)), load_target(flagger)
    found = []
    for key in sessions:
        seen, records = Seen(key), list(traces.read(key))
        for record in records:
            seen.opened.update(opened_skills(record))
            if isinstance(record, Start | Delivery):
                seen.offered.update(record.offered)
            elif isinstance(record, ToolCall):
                matchers = on_edits if not record.command else on_commands if on_commands and screen(record) else {}
                for number in (number for number, matcher in matchers.items() if matcher.matches(record)):
                    seen.breaches.setdefault(number, []).append(record.id)
        for exchange in exchanges(records):
            if not exchange.opening and len(exchange.input.text) <= _PASTE:
                seen.repeats += _repeats(exchange, rules, by_stem, flag)
        found.append(seen)
    return found


def _repeats(
    exchange: Exchange, rules: Sequence[Rule], by_stem: dict[str, set[int]], flag: Callable[..., float]
) -> list[Repeat]:
    typed, found = exchange.input, {}
    for sentence in sentences(typed.text[:_OPENING_WORDS]):
        said = said_in(sentence)
        counts = Counter(n for stem in {s for clause in said for s in clause.stems} for n in by_stem.get(stem, ()))
        for number in (number for number, count in counts.items() if count > 1):
            shared = overlap(rules[number], said)
            # Two words in common are too few, unless the user is plainly correcting the agent.
            if shared > 2 or (shared and (is_insistent(sentence) or _is_flagged(exchange, flag))):
                found[number] = Repeat(number, typed.id, typed.at, sentence)
    return list(found.values())


def _is_flagged(exchange: Exchange, flag: Callable[..., float]) -> bool:
    return bool(flag(exchange.input.text, exchange.prev, interrupted=exchange.interrupted) >= FLAG_THRESHOLD)
