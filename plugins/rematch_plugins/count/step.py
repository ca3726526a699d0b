"""The count phase: finished sessions vote, and the keep policy reads the votes."""

from collections.abc import Iterable

from rematch_core.api import (
    COUNT_STEP,
    Action,
    App,
    Ballot,
    EntryState,
    Matcher,
    Run,
    Session,
    plural,
    run_phases,
    say,
)
from rematch_plugins.count.voting import Subject, cast_vote, read_story
from rematch_plugins.kit.options import finish

_ACTIONS: dict[str, Action] = {"kept": "keep", "failed": "fail", "provisional": "probation"}


def count_now(app: App) -> None:
    """Run the counters now, waiting for the worker if it is busy."""
    run = run_phases(app, ["import", "count"], Run())
    say(f"Counted {plural(run.tally['counted'], 'session')}: {plural(run.tally['votes'], 'new vote')}.")
    finish(run)


def count(app: App, run: Run) -> None:
    finished = [session for session in app.sessions.pending(COUNT_STEP) if session.finished]
    with app.store.transaction():
        for session in finished:
            if not session.offered:
                app.sessions.mark_done(session, COUNT_STEP)
    voters = [session for session in finished if session.offered]
    if not voters:
        return
    electorate = Electorate(app)
    with run.progress("Counting", len(voters)) as advance:
        for session in voters:
            # Votes, verdicts and progress go together, so that a kill cannot leave a verdict unmade.
            with app.warning_on_failure(f"Could not count {session.key}"), app.store.transaction():
                changed = electorate.vote(session)
                judge(app, changed)
                app.sessions.mark_done(session, COUNT_STEP)
                run.tally.update(counted=1, votes=len(changed))
            advance(1)


class Electorate:
    def __init__(self, app: App) -> None:
        self._app = app
        self._states = {state.id: state for state in app.library.entries()}
        hooks = [state for state in self._states.values() if state.kind == "hook"]
        self._enforces = {state.id: app.library.report(state).enforces for state in hooks}
        self._subjects: dict[str, Subject] = {}

    def vote(self, session: Session) -> list[str]:
        """Cast the session's votes. Returns the entries whose vote from it changed."""
        app = self._app
        story = read_story(list(app.traces.read(session.key)))
        redirects, situations = app.redirects.of_session(session.key), app.redirects.situations(session)
        changed = []
        for entry_id, exposure in story.exposures.items():
            state = self._states.get(entry_id)
            if state is None or session.thread in state.born_from or session.key == state.evidence[0].session:
                continue
            vote, cause = cast_vote(self._subject(state), story, redirects, situations)
            if app.votes.cast(
                entry_id, Ballot(session.key, session.thread, vote, exposure.first, session.model), cause
            ):
                changed.append(entry_id)
        return changed

    def _subject(self, state: EntryState) -> Subject:
        if state.id not in self._subjects:
            report = self._app.library.report(state, state.last_good)
            guards = {hook for hook, enforced in self._enforces.items() if enforced in (state.name, state.id)}
            when, mistake = Matcher(report.when), Matcher(report.mistake)
            self._subjects[state.id] = Subject(
                state.id, when, mistake, bool(report.description) and state.kind == "skill", guards
            )
        return self._subjects[state.id]


def judge(app: App, entry_ids: Iterable[str]) -> None:
    for state in map(app.library.get, entry_ids):
        votes = [ballot.vote for ballot in app.votes.of(state) if ballot.vote != "unmeasured"]
        standing, cause = app.provide("keep-policy")(votes)
        if app.gate.allows(state, _ACTIONS[standing], "rematch"):
            app.gate.change(state.id, _ACTIONS[standing], "rematch", cause)
