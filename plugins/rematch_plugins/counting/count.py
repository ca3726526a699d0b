"""The count phase: finished sessions vote, and the keep policy reads the votes."""

from rematch_core.api import (
    COUNT_STEP,
    App,
    Ballot,
    EntryState,
    Matcher,
    Origin,
    Reason,
    Report,
    Run,
    Session,
    plural,
    run_phases,
    say,
    suits_model,
)
from rematch_plugins.counting.verdicts import judge, keep_policy
from rematch_plugins.counting.votes import Subject, cast_vote, read_story
from rematch_plugins.kit.options import finish
from rematch_plugins.kit.terminal import describe_standing


def count_now(app: App) -> None:
    """Run the counters now, waiting for the worker if it is busy."""
    before = {state.id: (state.status, state.branch) for state in app.library.entries()}
    run = run_phases(app, ["import", "count"], Run())
    say(
        f"Counted {plural(run.tally['counted'], 'session')}: "
        f"{plural(run.tally['votes'], 'new vote')}."
    )
    for state in app.library.entries():
        if before.get(state.id) != (state.status, state.branch):
            say(describe_standing(state))
    finish(run)


def count(app: App, run: Run) -> None:
    finished = [session for session in app.sessions.pending(COUNT_STEP) if session.finished]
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
    with app.votes.news_for(COUNT_STEP) as changed:
        for entry_id, since in changed.items():
            judge(app, entry_id, since)


class VoteCaster:
    def __init__(self, app: App) -> None:
        self._app = app
        self._strict = keep_policy(app).counts_any_harm
        self._states = {state.id: state for state in app.library.entries() if state.last_good}
        self._reports: dict[str, Report] = {}
        self._subjects: dict[str, Subject] = {}
        hooks = [state for state in self._states.values() if state.kind == "hook"]
        self._enforces = {state.id: self._report(state).enforces for state in hooks}

    def vote(self, session: Session) -> int:
        """Cast the session's votes. Returns how many of them are new."""
        app = self._app
        story = read_story(list(app.traces.read(session.key)))
        redirects = app.redirects.of_session(session.key)
        situations = app.redirects.situations(session)
        ballots = {}
        for entry_id, exposure in story.exposures.items():
            state = self._states.get(entry_id)
            if (
                state
                and session.thread not in state.born_from
                and session.key != state.evidence[0].session
            ):
                vote, cause = cast_vote(
                    self._subject(state), story, redirects, situations, strict=self._strict
                )
                # A host may name its model only after the first offer.
                if not suits_model(self._report(state).when, session.model):
                    vote = "none"
                    cause = Reason.OTHER_MODEL
                ballots[entry_id] = (
                    Ballot(session.key, session.thread, vote, exposure.first, session.model),
                    cause,
                )
        with app.store.transaction():
            app.sessions.mark_done(session, COUNT_STEP)
            return sum(app.votes.cast(entry_id, *ballot) for entry_id, ballot in ballots.items())

    def _report(self, state: EntryState) -> Report:
        if state.id not in self._reports:
            self._reports[state.id] = self._app.library.report(state, state.last_good)
        return self._reports[state.id]

    def _subject(self, state: EntryState) -> Subject:
        if state.id not in self._subjects:
            report = self._report(state)
            built_in = state.made_by is Origin.BUILT_IN
            original = state
            if state.made_by is Origin.IMPROVE:
                original = self._states.get(state.source, state)
            names = (state.name, state.id, original.name, original.id)
            guards = {hook for hook, enforced in self._enforces.items() if enforced in names}
            matchers = Matcher(report.when), Matcher(report.mistake)
            self._subjects[state.id] = Subject(
                state.id, *matchers, state.kind == "skill", guards, built_in, original.id
            )
        return self._subjects[state.id]
