"""How one session votes on one entry: a pure function of its records."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from rematch_core.api import FLAGGED, Lapse, Reason, Record, Redirect, ToolCall, Vote
from rematch_plugins.counting.opportunities import Concern, Rule, programs_run
from rematch_plugins.counting.story import Story

_NOT_INSTALLED = (
    r"\b{0}: (?:command )?not found|command not found: {0}\b|'{0}' is not recognized as"
)


@dataclass(frozen=True)
class Subject:
    """What counting needs from an entry."""

    id: str
    rule: Rule
    kind: str = "skill"
    #: The hooks that enforce it.
    guards: Set[str] = frozenset()
    built_in: bool = False
    #: The entry that it is to replace. A repeat of that one's lesson is a repeat of its own.
    original: str = ""


@dataclass(frozen=True)
class Heard:
    """What reflection found in the session."""

    redirects: Sequence[Redirect] = ()
    #: The entries whose situation a classifier saw come up. None until one has read the session.
    situations: Set[str] | None = None
    #: The ids of the prompts that are evidence of the entry.
    tellings: Set[str] = frozenset()


class Cast(NamedTuple):
    vote: Vote
    cause: Reason
    #: The wrong calls that were stopped: by this hook, or by the hooks that enforce this text.
    saves: int = 0


def cast_vote(
    subject: Subject, story: Story, concern: Concern, heard: Heard, *, strict: bool = False
) -> Cast:
    calls = _calls_on_offer(subject, story, concern.records)
    lapses = _lapses(subject, concern.records, calls) if calls and concern.may_lapse else []
    saves = sum(bool(lapse.stopped_by & subject.guards) for lapse in lapses)
    if subject.kind == "hook":
        saves = sum(firing.entry == subject.id and firing.is_denial for firing in story.firings)
    if lapses and not strict and _fell_back(subject, story, calls, lapses[0]):
        return Cast("harm", Reason.OBEYING_FAILED, saves)
    if lapses:
        cause = Reason.HOOK_DENIED if saves == len(lapses) else Reason.MISTAKE_AGAIN
        return Cast("recurrence", cause, saves)
    tested = _last_test(subject, calls)
    vote, cause = _vote_without_lapse(subject, story, tested, heard, strict=strict)
    if vote == "clean" and saves:
        cause = Reason.HOOK_DENIED
    return Cast(vote, cause, saves)


def _vote_without_lapse(
    subject: Subject, story: Story, tested: ToolCall | None, heard: Heard, *, strict: bool
) -> tuple[Vote, Reason]:
    exposure = story.exposures[subject.id]
    redirects = [redirect for redirect in heard.redirects if redirect.at >= exposure.first]
    lessons = {subject.id, subject.original} - {""}
    told = heard.tellings | {one.record for one in redirects if one.lesson in lessons}
    if told - story.opening:
        return "recurrence", Reason.USER_REPEATED
    if any(subject.id in redirect.concerns for redirect in redirects):
        return "harm", Reason.USER_OBJECTED
    if told:
        # The prompt did the entry's work, so the session shows nothing about the entry.
        return "none", Reason.SAID_BEFOREHAND
    situations = None if story.has_unread_prompt else heard.situations
    needs_reading = subject.kind == "skill" and not subject.rule.is_checkable
    if not _came_up(subject, story, tested, situations):
        return "none", Reason.DID_NOT_COME_UP
    if needs_reading and situations is None:
        return "unmeasured", Reason.UNREAD_SESSION
    if harm := _harm(subject, story, tested):
        return "harm", harm
    if strict:
        troubled = story.clustered | story.stopped
        if story.taken_over or any(call.id in troubled for call in exposure.calls):
            return "harm", Reason.TROUBLED_SESSION
        if subject.built_in and any(redirect.kind != FLAGGED for redirect in redirects):
            return "harm", Reason.USER_CORRECTED
    if story.gap:
        return "none", Reason.TRACE_GAP
    return "clean", Reason.WENT_WELL


def _calls_on_offer(subject: Subject, story: Story, records: Sequence[Record]) -> list[ToolCall]:
    calls = [record for record in records if isinstance(record, ToolCall)]
    offered = set(map(id, story.exposures[subject.id].calls)) if calls else set()
    return [call for call in calls if id(call) in offered]


def _lapses(subject: Subject, records: Sequence[Record], calls: Sequence[ToolCall]) -> list[Lapse]:
    """Those while it was on offer."""
    offered = set(map(id, calls))

    def counts(lapse: Lapse) -> bool:
        if isinstance(lapse.record, ToolCall):
            return id(lapse.record) in offered
        return any(call.at <= lapse.record.at for call in calls)

    return list(filter(counts, subject.rule.lapses(records)))


def _last_test(subject: Subject, calls: Sequence[ToolCall]) -> ToolCall | None:
    return next(filter(subject.rule.is_tested_by, reversed(calls)), None)


def _came_up(
    subject: Subject, story: Story, tested: ToolCall | None, situations: Set[str] | None
) -> bool:
    rule = subject.rule
    if subject.kind == "hook":
        fired = any(firing.entry == subject.id for firing in story.firings)
        return fired or (rule.is_particular and bool(tested))
    if subject.id in (situations or ()):
        return True
    if subject.kind != "skill" and not rule.is_particular:
        tasks = (call for call in story.exposures[subject.id].calls if call.tool == "task")
        return any(rule.name in str(call.input) for call in tasks)
    if rule.describes_calls:
        return bool(tested)
    # Only a reader can tell, so it may have.
    return story.prompted and situations is None


def _harm(subject: Subject, story: Story, tested: ToolCall | None) -> Reason | None:
    """Only trouble that the entry brought about. Tests fail under any package manager."""
    denied = {firing.denied for firing in story.firings if firing.entry == subject.id}
    if (denied - {""}) & story.stopped:
        return Reason.TROUBLED_CALL
    scripts = f"{subject.rule.name}/scripts/"
    calls = story.exposures[subject.id].calls
    if any(call.id in story.clustered and scripts in call.command for call in calls):
        return Reason.TROUBLED_CALL
    if subject.kind == "skill" and tested and _is_not_installed(subject, story, tested):
        return Reason.OBEYING_FAILED
    return None


def _is_not_installed(subject: Subject, story: Story, call: ToolCall) -> bool:
    """The program that the lesson asks for was still missing when the agent last tried it."""
    result = story.results.get(call.id)
    if result is None or not result.error:
        return False
    asked_for = programs_run(call) & subject.rule.words
    patterns = (_NOT_INSTALLED.format(re.escape(program)) for program in asked_for)
    return any(re.search(pattern, result.output) for pattern in patterns)


def _fell_back(subject: Subject, story: Story, calls: Sequence[ToolCall], first: Lapse) -> bool:
    """The lesson's program could not be run, and the agent broke the lesson only after that."""
    tested = _last_test(subject, list(takewhile(lambda call: call is not first.record, calls)))
    return tested is not None and _is_not_installed(subject, story, tested)
