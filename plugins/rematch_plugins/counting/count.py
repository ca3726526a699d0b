"""The count phase: finished sessions vote, and the keep policy reads the votes."""

from rematch_core.api import (
    COUNT_STEP,
    App,
    Ballot,
    EntryState,
    Origin,
    Reason,
    Report,
    Run,
    Schema,
    Session,
    plural,
    run_phases,
    say,
    suits_model,
)
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.opportunities import Rule, RuleIndex
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.counting.story import read_story
from rematch_plugins.counting.verdicts import judge, keep_policy
from rematch_plugins.counting.votes import Cast, Heard, Subject, cast_vote
from rematch_plugins.kit.options import finish
from rematch_plugins.kit.terminal import describe_standing

#: How many items of each entry's evidence the votes take into account.
SCHEMA = Schema(
    "counted-evidence", [["CREATE TABLE counted_evidence (entry TEXT PRIMARY KEY, items INTEGER)"]]
)


def count_now(app: App) -> None:
    """Run the counters now, waiting for the worker if it is busy."""
    before = {state.id: (state.status, state.branch) for state in app.library.entries()}
    run = run_phases(app, ["import", "count"], Run())
    sessions = plural(run.tally["counted"], "session")
    say(f"Counted {sessions}: {plural(run.tally['votes'], 'new vote')}.")
    outcomes = Outcomes(app)
    for state in app.library.entries():
        if before.get(state.id) != (state.status, state.branch):
            effect = f" Effect: {outcomes.of(state).effect}." if state.status == "kept" else ""
            say(describe_standing(state) + effect)
    finish(run)


def count(app: App, run: Run) -> None:
    grown, told = _newly_told(app)
    waiting = {session.key: session for session in [*app.sessions.pending(COUNT_STEP), *told]}
    finished = [session for session in waiting.values() if session.finished]
    with app.store.transaction():
        for session in finished:
            if not session.offered:
                app.sessions.mark_done(session, COUNT_STEP)
    if voters := [session for session in finished if session.offered]:
        caster = VoteCaster(app)
        with run.progress("Counting", len(voters)) as advance:
            for session in voters:
                with app.warning_on_failure(f"Could not count {session.key}"):
                    run.tally.update(counted=1, votes=caster.vote(session))
                advance(1)
    with app.store.transaction():
        for state in grown:
            app.store.put("counted_evidence", entry=state.id, items=len(state.evidence))
    with app.votes.news_for(COUNT_STEP) as changed:
        for entry_id, since in changed.items():
            judge(app, entry_id, since)


def _newly_told(app: App) -> tuple[list[EntryState], list[Session]]:
    """The entries with new evidence, and its sessions, which may have voted long before."""
    app.store.ensure(SCHEMA)
    counted = dict(app.store.execute("SELECT entry, items FROM counted_evidence").fetchall())
    states = app.library.entries()
    grown = [state for state in states if len(state.evidence) != counted.get(state.id)]
    keys = {
        item.session
        for state in grown
        for item in state.evidence[counted.get(state.id, 0) :]
        if item.human and item.at > state.created
    }
    sessions = filter(None, map(app.sessions.get, keys))
    return grown, [session for session in sessions if session.offered]


class VoteCaster:
    def __init__(self, app: App) -> None:
        self._app = app
        self._firings = Firings(app)
        self._strict = keep_policy(app).counts_any_harm
        self._states = {state.id: state for state in app.library.entries() if state.last_good}
        self._reports: dict[str, Report] = {}
        self._subjects: dict[str, Subject] = {}
        self._indexes: dict[tuple[str, ...], RuleIndex] = {}
        hooks = [state for state in self._states.values() if state.kind == "hook"]
        self._enforces = {state.id: self._report(state).enforces for state in hooks}

    def vote(self, session: Session) -> int:
        """Cast the session's votes. Returns how many of them are new."""
        app = self._app
        story = read_story(list(app.traces.read(session.key)))
        redirects = app.redirects.of_session(session.key)
        situations = app.redirects.situations(session)
        offered = filter(None, map(self._states.get, story.exposures))
        states = [state for state in offered if _may_vote(session, state)]
        narrowed = self._index(states).narrow(story.records)
        casts = {}
        for state, records in zip(states, narrowed, strict=True):
            # A host may name its model only after the first offer.
            if not suits_model(self._report(state).when, session.model):
                casts[state.id] = Cast("none", Reason.OTHER_MODEL)
                continue
            tellings = _tellings(state, session, story.exposures[state.id].first)
            heard = Heard(redirects, situations, tellings)
            subject = self._subject(state)
            casts[state.id] = cast_vote(subject, story, records, heard, strict=self._strict)
        new = 0
        with app.store.transaction():
            app.sessions.mark_done(session, COUNT_STEP)
            saves = {entry_id: cast.saves for entry_id, cast in casts.items()}
            self._firings.note(session, story.firings, saves)
            for entry_id, cast in casts.items():
                at = story.exposures[entry_id].first
                ballot = Ballot(session.key, session.thread, cast.vote, at, session.model)
                new += app.votes.cast(entry_id, ballot, cast.cause)
        return new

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


def _may_vote(session: Session, state: EntryState) -> bool:
    """A session never votes on an entry that was born from it."""
    return session.thread not in state.born_from and session.key != state.evidence[0].session


def _tellings(state: EntryState, session: Session, since: float) -> set[str]:
    return {
        item.record
        for item in state.evidence
        if item.human and item.session == session.key and item.at >= since
    }
