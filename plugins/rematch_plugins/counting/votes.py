"""How one session votes on one entry: a pure function of its records."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise

from rematch_core.api import (
    FLAGGED,
    Abort,
    Delivery,
    Firing,
    Gap,
    Input,
    Matcher,
    Reason,
    Record,
    Redirect,
    Reply,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
    Vote,
)

#: This many failures in a row are an error cluster.
CLUSTER = 3


@dataclass
class Exposure:
    """What happened while one entry was on offer."""

    #: When it was first offered.
    first: float
    calls: list[ToolCall] = field(default_factory=list)


@dataclass
class Story:
    """What counting needs from a session."""

    exposures: dict[str, Exposure] = field(default_factory=dict)
    #: Each denied call, with the hooks that denied it.
    denials: dict[str, set[str]] = field(default_factory=dict)
    #: Calls that were part of an error cluster, or that the user stopped and then took over from.
    troubled: set[str] = field(default_factory=set)
    #: The user stopped the agent and stepped in, during a call or not.
    taken_over: bool = False
    prompted: bool = False
    gap: bool = False


@dataclass(frozen=True)
class Subject:
    """What counting needs from an entry."""

    id: str
    when: Matcher
    mistake: Matcher
    #: A skill's text, as against a hook or a subagent.
    is_text: bool
    #: The hooks that enforce it.
    guards: Set[str] = frozenset()
    built_in: bool = False
    #: The entry that it is to replace. A repeat of that one's lesson is a repeat of its own.
    original: str = ""


def read_story(records: Sequence[Record]) -> Story:
    story = Story()
    offered: set[str] = set()
    for record in records:
        if isinstance(record, Start | Delivery):
            if isinstance(record, Delivery):
                offered -= set(record.withdrawn)
            elif not record.id:
                # a live start states the whole offer; an imported one knows nothing of it
                offered.clear()
            offered |= set(record.offered)
            for entry in record.offered:
                story.exposures.setdefault(entry, Exposure(record.at))
        elif isinstance(record, ToolCall):
            for entry in offered:
                story.exposures[entry].calls.append(record)
        elif isinstance(record, Firing) and record.denied:
            story.denials.setdefault(record.denied, set()).add(record.entry)
        story.prompted = story.prompted or isinstance(record, Input | ToolCall)
        story.gap = story.gap or isinstance(record, Gap)
    kinds = [record.kind for record in records if isinstance(record, Abort | Input)]
    story.taken_over = (Abort.kind, Input.kind) in pairwise(kinds)
    story.troubled = _clusters(records, story.denials.keys()) | _takeovers(records)
    return story


def _clusters(records: Sequence[Record], denied: Set[str]) -> set[str]:
    found: set[str] = set()
    runs: dict[str, list[str]] = {}
    for record in records:
        if isinstance(record, ToolResult) and record.id not in denied:
            run = runs[record.agent] = (
                [*runs.get(record.agent, ())[-CLUSTER:], record.id] if record.error else []
            )
            if len(run) >= CLUSTER:
                found.update(run)
    return found


def _takeovers(records: Sequence[Record]) -> set[str]:
    found: set[str] = set()
    latest: list[str] = []
    stopped: list[str] = []
    answered = False
    for record in records:
        if isinstance(record, ToolCall):
            latest = [record.id] if answered else [*latest, record.id]
            answered = False
        elif isinstance(record, ToolResult):
            answered = True
        elif isinstance(record, Abort):
            stopped = latest
            latest = []
        elif isinstance(record, Input):
            found.update(stopped if record.human is not False else ())
            stopped = []
            latest = latest if record.how in ("busy", "approval", "answer") else []
        elif isinstance(record, TurnEnd) or (isinstance(record, Reply) and answered):
            latest = []
    return found


def cast_vote(
    subject: Subject,
    story: Story,
    redirects: Sequence[Redirect],
    situations: Set[str] | None,
    *,
    strict: bool = False,
) -> tuple[Vote, str]:
    """The vote and its cause. `situations` is None until a classifier has read the session."""
    exposure = story.exposures[subject.id]
    since = [redirect for redirect in redirects if redirect.at >= exposure.first]
    mistakes = set(matching(subject.mistake, exposure.calls))
    saves = {call for call in mistakes if story.denials.get(call, set()) & subject.guards}
    if mistakes - saves:
        return "recurrence", Reason.MISTAKE_AGAIN
    if any(redirect.lesson in (subject.id, subject.original or subject.id) for redirect in since):
        return "recurrence", Reason.USER_REPEATED
    if any(subject.id in redirect.concerns for redirect in since):
        return "harm", Reason.USER_OBJECTED
    needs_reading = subject.is_text and not subject.mistake.describes_calls
    acted_on = mistakes | {call for call, hooks in story.denials.items() if subject.id in hooks}
    # With no matcher keys, the situation is any session; but only a reader can tell that of a
    # lesson in words.
    everywhere = (
        story.prompted
        and not subject.when.describes_calls
        and (situations is None or not needs_reading)
    )
    named = subject.id in (situations or ())
    if not (acted_on or everywhere or named or any(matching(subject.when, exposure.calls))):
        return "none", Reason.DID_NOT_COME_UP
    if needs_reading and situations is None:
        return "unmeasured", Reason.UNREAD_SESSION
    troubled = [call for call in exposure.calls if call.id in story.troubled]
    if acted_on & story.troubled or any(matching(subject.when, troubled)):
        return "harm", Reason.TROUBLED_CALL
    if strict and (troubled or story.taken_over):
        return "harm", Reason.TROUBLED_SESSION
    if strict and subject.built_in and any(redirect.kind != FLAGGED for redirect in since):
        return "harm", Reason.USER_CORRECTED
    if story.gap:
        return "none", Reason.TRACE_GAP
    return "clean", Reason.HOOK_DENIED if saves else Reason.WENT_WELL


def matching(matcher: Matcher, calls: Iterable[ToolCall]) -> Iterator[str]:
    """The ids of the calls that match. A predicate with no matcher keys matches none."""
    return (
        (call.id for call in calls if matcher.matches(call))
        if matcher.describes_calls
        else iter(())
    )
