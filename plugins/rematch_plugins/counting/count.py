"""The count phase: finished sessions vote, and the keep policy reads the votes."""

from collections.abc import Sequence

from rematch_core.api import (
    COUNT_STEP,
    App,
    EntryState,
    Run,
    Schema,
    Session,
    plural,
    run_phases,
    say,
)
from rematch_plugins.counting.caster import Counted, VoteCaster
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.counting.verdicts import judge, keep_policy
from rematch_plugins.kit.options import finish
from rematch_plugins.kit.pool import mapper
from rematch_plugins.kit.terminal import describe_standing

#: How many items of each entry's evidence the votes take into account.
SCHEMA = Schema(
    "counted-evidence", [["CREATE TABLE counted_evidence (entry TEXT PRIMARY KEY, items INTEGER)"]]
)
#: So many sessions' votes are stored in one transaction.
_BATCH = 100
#: A trace takes about this many times as long to count as a transcript of its size takes to import.
_DENSITY = 4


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
        _vote(app, run, voters)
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


def _vote(app: App, run: Run, sessions: Sequence[Session]) -> None:
    firings = Firings(app)
    caster = VoteCaster(app, keep_policy(app).counts_any_harm)
    batches = [sessions[start : start + _BATCH] for start in range(0, len(sessions), _BATCH)]
    size = _DENSITY * sum(session.size for session in sessions)
    with mapper(len(batches), size) as spread, run.progress("Counting", len(sessions)) as advance:
        for batch, found in zip(batches, spread(caster.count_each, batches), strict=True):
            counted = []
            for session in batch:
                with app.warning_on_failure(f"Could not count {session.key}"):
                    counted.append(found.get(session.key) or caster.count(session))
            run.tally.update(counted=len(counted), votes=_store(app, firings, counted))
            advance(len(batch))


def _store(app: App, firings: Firings, counted: Sequence[Counted]) -> int:
    """Returns how many of the votes are new."""
    with app.store.transaction():
        for one in counted:
            app.sessions.mark_done(one.session, COUNT_STEP)
            firings.note(one.session, one.firings, one.saves)
        return app.votes.cast_all([ballot for one in counted for ballot in one.ballots])
