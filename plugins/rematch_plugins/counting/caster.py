"""Reading finished sessions for their votes. It writes nothing, so any process can do it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from rematch_core.api import (
    App,
    Ballot,
    EntryState,
    Firing,
    Origin,
    Reason,
    Report,
    Session,
    suits_model,
)
from rematch_plugins.counting.opportunities import Rule, RuleIndex
from rematch_plugins.counting.story import read_story
from rematch_plugins.counting.votes import Cast, Heard, Subject, cast_vote
from rematch_plugins.kit.pool import open_root


class Counted(NamedTuple):
    """What one session comes to."""

    session: Session
    firings: list[Firing]
    #: By entry.
    saves: dict[str, int]
    #: Each with its entry and its cause.
    ballots: list[tuple[str, Ballot, str]]


class VoteCaster:
    def __init__(self, app: App, strict: bool) -> None:
        self._app = app
        self._strict = strict
        self._states = {state.id: state for state in app.library.entries() if state.last_good}
        self._reports: dict[str, Report] = {}
        self._subjects: dict[str, Subject] = {}
        self._indexes: dict[tuple[str, ...], RuleIndex] = {}
        hooks = [state for state in self._states.values() if state.kind == "hook"]
        self._enforces = {state.id: self._report(state).enforces for state in hooks}

    def __reduce__(self) -> tuple[object, ...]:
        """Another process opens the root for itself."""
        return _caster_of, (self._app.root.path, self._strict)

    def count_each(self, sessions: Sequence[Session]) -> dict[str, Counted]:
        """By key. A session that raises is left out: `count` gives its error."""
        found = {}
        for session in sessions:
            with suppress(Exception):
                found[session.key] = self.count(session)
        return found

    def count(self, session: Session) -> Counted:
        app = self._app
        story = read_story(list(app.traces.read(session.key)))
        redirects = app.redirects.of_session(session.key)
        situations = app.redirects.situations(session)
        offered = filter(None, map(self._states.get, story.exposures))
        states = [state for state in offered if _may_vote(session, state)]
        concerns = self._index(states).concerns(story.records)
        counted = Counted(session, story.firings, {}, [])
        for state, concern in zip(states, concerns, strict=True):
            at = story.exposures[state.id].first
            # A host may name its model only after the first offer.
            if suits_model(self._report(state).when, session.model):
                heard = Heard(redirects, situations, _tellings(state, session, at))
                cast = cast_vote(self._subject(state), story, concern, heard, strict=self._strict)
            else:
                cast = Cast("none", Reason.OTHER_MODEL)
            if cast.saves:
                counted.saves[state.id] = cast.saves
            ballot = Ballot(session.key, session.thread, cast.vote, at, session.model)
            counted.ballots.append((state.id, ballot, cast.cause))
        return counted

    def _index(self, states: list[EntryState]) -> RuleIndex:
        """A branch's sessions were mostly offered the same entries."""
        key = tuple(state.id for state in states)
        if key not in self._indexes:
            self._indexes[key] = RuleIndex([self._subject(state).rule for state in states])
        return self._indexes[key]

    def _report(self, state: EntryState) -> Report:
        if state.id not in self._reports:
            self._reports[state.id] = self._app.library.report(state, state.last_good)
        return self._reports[state.id]

    def _subject(self, state: EntryState) -> Subject:
        if state.id not in self._subjects:
            original = state
            if state.made_by is Origin.IMPROVE:
                original = self._states.get(state.source, state)
            names = (state.name, state.id, original.name, original.id)
            guards = {hook for hook, enforced in self._enforces.items() if enforced in names}
            rule = Rule.of(self._report(state), state.name)
            rule.hooks = [self._states[hook].name for hook in guards]
            self._subjects[state.id] = Subject(
                state.id,
                rule,
                state.kind,
                guards=guards,
                built_in=state.made_by is Origin.BUILT_IN,
                original=original.id,
            )
        return self._subjects[state.id]


@cache
def _caster_of(root: Path, strict: bool) -> VoteCaster:
    return VoteCaster(open_root(root), strict)


def _may_vote(session: Session, state: EntryState) -> bool:
    """A session never votes on an entry that was born from it."""
    return session.thread not in state.born_from and session.key != state.evidence[0].session


def _tellings(state: EntryState, session: Session, since: float) -> set[str]:
    return {
        item.record
        for item in state.evidence
        if item.human and item.session == session.key and item.at >= since
    }
