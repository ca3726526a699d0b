"""What an entry's `mistake` and `omission` find in a session: the same live and in history."""

import posixpath
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from rematch_core.traces.matcher import Matcher
from rematch_core.traces.records import (
    Abort,
    Firing,
    Input,
    Record,
    ToolCall,
    TurnEnd,
    UserCommand,
)


def begins_turn(event: object) -> bool:
    """Whether the user sets the agent going anew. Words typed while it is busy join that turn."""
    if isinstance(event, Input):
        is_new = event.starts_turn or event.how == "rejection"
        return is_new and not event.agent and event.human is not False
    return isinstance(event, UserCommand)


class Omission:
    """Follows one session, and says when the call that is expected falls due.

    All agents share it: a check that a subagent ran has been run.
    """

    def __init__(
        self, spec: Mapping[str, Any], relative: Callable[[str], str] = posixpath.normpath
    ) -> None:
        """`relative` resolves the paths that a shell line writes."""
        self._relative = relative
        self._after = Matcher(spec.get("after") or {}, broad=True)
        self._expect = Matcher(spec["expect"], broad=True)
        self._before = Matcher(spec.get("before") or {}, broad=True)
        self.owed = not self._after.describes_calls
        self._ever_done = False
        #: The latest call's id, and what `owed` and `_ever_done` go back to if it is denied.
        self._if_denied: tuple[str, bool, bool] | None = None

    def falls_due(self, record: Record) -> bool:
        """Give it every record in order. A debt falls due once, unless that call is denied."""
        if isinstance(record, ToolCall):
            return self._follow(record)
        if isinstance(record, Firing):
            if record.is_denial and self._if_denied and self._if_denied[0] == record.denied:
                _, self.owed, self._ever_done = self._if_denied
        elif self._before.describes_calls:
            if begins_turn(record) and not self._after.describes_calls:
                self.owed = not self._ever_done
        elif isinstance(record, TurnEnd) and not record.agent:
            due = self.owed
            self.owed = False
            return due
        elif isinstance(record, Abort) and self._after.describes_calls:
            self.owed = False
        return False

    def _follow(self, call: ToolCall) -> bool:
        """One shell line may do several things, as in `make check && git commit`."""
        was_owed = self.owed
        was_done = self._ever_done
        after, expect, before = (
            set(matcher.places(call)) if matcher.describes_calls else set()
            for matcher in (self._after, self._expect, self._before)
        )
        after.update(self._after.write_places(call, self._relative))
        due = False
        for place in sorted(after | expect | before):
            if place in expect:
                self.owed = False
                self._ever_done = True
            elif place in before and self.owed:
                self.owed = False
                due = True
            elif place in after:
                self.owed = True
        self._if_denied = (call.id, was_owed or due, was_done)
        return due


class Predicates:
    """An entry's `when`, `mistake` and `omission`, following one session."""

    def __init__(
        self, when: Mapping[str, Any], mistake: Mapping[str, Any], omission: Mapping[str, Any]
    ) -> None:
        self._when = Matcher(when, broad=True)
        self._mistake = Matcher(mistake)
        self._omission = Omission(omission) if omission else None
        # With neither `after` nor `before`, only `when` ties an omission to the work in hand.
        self._needs_situation = self._when.describes_calls and set(omission) == {"expect"}

    def comes_up(self, call: ToolCall) -> bool:
        return self._when.describes_calls and self._when.matches(call)

    def is_mistake(self, call: ToolCall) -> bool:
        return self._mistake.describes_calls and self._mistake.matches(call)

    def falls_due(self, record: Record) -> bool:
        """Give it every record in order."""
        if self._omission is None:
            return False
        if self._needs_situation and isinstance(record, ToolCall):
            self._needs_situation = not self.comes_up(record)
        if self._needs_situation and isinstance(record, TurnEnd):
            return False
        return self._omission.falls_due(record)


class Lapse(NamedTuple):
    """A place in a session where a lesson was not followed."""

    kind: Literal["mistake", "omission"]
    #: The wrong call, the call that `before` matched, or the end of the turn.
    record: Record
    #: The hooks that denied that call, or that made that turn go on.
    stopped_by: frozenset[str]


def find_lapses(
    when: Mapping[str, Any],
    mistake: Mapping[str, Any],
    omission: Mapping[str, Any],
    records: Iterable[Record],
) -> list[Lapse]:
    """An entry's mistakes and omissions in one session's records, in order."""
    predicates = Predicates(when, mistake, omission)
    records = list(records)
    denials: dict[str, list[Firing]] = {}
    for record in records:
        if isinstance(record, Firing) and record.denied:
            denials.setdefault(record.denied, []).append(record)
    found = []
    for place, record in enumerate(records):
        if isinstance(record, ToolCall):
            firings = denials.get(record.id, [])
            hooks = frozenset(firing.entry for firing in firings)
            if predicates.is_mistake(record):
                found.append(Lapse("mistake", record, hooks))
            if predicates.falls_due(record):
                found.append(Lapse("omission", record, hooks))
            # A merged trace may hold a denial before its call.
            for firing in firings:
                predicates.falls_due(firing)
        elif not isinstance(record, Firing) and predicates.falls_due(record):
            found.append(Lapse("omission", record, _continued_by(records, place)))
    return found


def _continued_by(records: list[Record], place: int) -> frozenset[str]:
    """The hooks that made the turn at `place` go on. A host may date its end before or after."""
    hooks = set()
    for places in (range(place, len(records)), range(place, -1, -1)):
        for record in map(records.__getitem__, places):
            if begins_turn(record):
                break
            if isinstance(record, Firing) and record.act == "continue":
                hooks.add(record.entry)
    return frozenset(hooks)
