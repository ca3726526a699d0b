"""What counting needs from a session, read from its records in one go."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise

from rematch_core.api import (
    Abort,
    Delivery,
    Firing,
    Gap,
    Input,
    Record,
    Reply,
    Start,
    ToolCall,
    ToolResult,
    TurnEnd,
    UserCommand,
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
    records: Sequence[Record]
    exposures: dict[str, Exposure] = field(default_factory=dict)
    firings: list[Firing] = field(default_factory=list)
    #: The results of the calls that ran, by their ids.
    results: dict[str, ToolResult] = field(default_factory=dict)
    #: The ids of the opening prompt, and of any slash commands before it.
    opening: set[str] = field(default_factory=set)
    #: Calls that were part of an error cluster.
    clustered: set[str] = field(default_factory=set)
    #: Calls that the user stopped, and then took over from.
    stopped: set[str] = field(default_factory=set)
    #: The user stopped the agent and stepped in, during a call or not.
    taken_over: bool = False
    prompted: bool = False
    #: With no transcript, nothing shows who typed a prompt, so no classifier is given it.
    has_unread_prompt: bool = False
    gap: bool = False


def read_story(records: Sequence[Record]) -> Story:
    story = Story(records, _exposures(records))
    # Nearly all records are calls and results.
    rest = [record for record in records if not isinstance(record, (ToolCall, ToolResult))]
    story.firings = [record for record in rest if isinstance(record, Firing)]
    denied = {firing.denied for firing in story.firings if firing.denied}
    story.results = {
        record.id: record
        for record in records
        if isinstance(record, ToolResult) and record.id not in denied
    }
    story.opening = _opening(records)
    story.clustered = _clusters(records, denied)
    kinds = [record.kind for record in rest if isinstance(record, Abort | Input)]
    if Abort.kind in kinds:
        story.stopped = _stopped(records)
    story.taken_over = (Abort.kind, Input.kind) in pairwise(kinds)
    story.prompted = any(isinstance(record, Input | ToolCall) for record in records)
    story.has_unread_prompt = any(
        isinstance(record, Input) and record.human is None and not record.agent for record in rest
    )
    story.gap = any(isinstance(record, Gap) for record in rest)
    return story


def _exposures(records: Sequence[Record]) -> dict[str, Exposure]:
    exposures: dict[str, Exposure] = {}
    offered: set[str] = set()
    # The calls since the offer last changed.
    calls: list[ToolCall] = []

    def hand_out() -> None:
        for entry in offered:
            exposures[entry].calls += calls
        calls.clear()

    for record in records:
        if isinstance(record, ToolCall):
            calls.append(record)
        elif isinstance(record, Firing):
            # A lesson for which the offer had no room is given by a reminder.
            for entry in set(record.lessons) - offered:
                hand_out()
                exposures.setdefault(entry, Exposure(record.at))
                offered.add(entry)
        elif isinstance(record, (Start, Delivery)):
            hand_out()
            if isinstance(record, Delivery):
                offered -= set(record.withdrawn)
            elif not record.id:
                # A live start states the whole offer; an imported one knows nothing of it.
                offered.clear()
            offered |= set(record.offered)
            for entry in record.offered:
                exposures.setdefault(entry, Exposure(record.at))
    hand_out()
    return exposures


def _opening(records: Sequence[Record]) -> set[str]:
    found = set()
    for record in records:
        if isinstance(record, ToolCall | Reply):
            break
        if isinstance(record, Input | UserCommand):
            found.add(record.id)
        if isinstance(record, Input) and record.human is not False:
            break
    return found


def _clusters(records: Sequence[Record], denied: Set[str]) -> set[str]:
    found: set[str] = set()
    failures: dict[str, list[str]] = {}
    for record in records:
        if not isinstance(record, ToolResult) or record.id in denied:
            continue
        run = failures.setdefault(record.agent, [])
        if record.error:
            run.append(record.id)
        else:
            run.clear()
        if len(run) >= CLUSTER:
            found.update(run[-CLUSTER:])
    return found


def _stopped(records: Sequence[Record]) -> set[str]:
    found: set[str] = set()
    latest: list[str] = []
    aborted: list[str] = []
    answered = False
    for record in records:
        if isinstance(record, ToolCall):
            latest = [record.id] if answered else [*latest, record.id]
            answered = False
        elif isinstance(record, ToolResult):
            answered = True
        elif isinstance(record, Abort):
            aborted = latest
            latest = []
        elif isinstance(record, Input):
            if record.human is not False:
                found.update(aborted)
            aborted = []
            if record.how not in ("busy", "approval", "answer"):
                latest = []
        elif isinstance(record, TurnEnd) or (isinstance(record, Reply) and answered):
            latest = []
    return found
