"""Following the running trials."""

from collections.abc import Sequence

from rematch_core.api import ACTIVE, COUNT_STEP, App, EntryState, Matcher, Record, Run, Schema, Session, Start, ToolCall
from rematch_plugins.counting.trial_verdict import RUNNING, verdict
from rematch_plugins.counting.votes import matching, read_story

#: Named under counting's step, so that a late classification reopens it too.
STEP = f"{COUNT_STEP}:trial"
_SLACK = 1.0
SCHEMA = Schema(
    "trial",
    [
        [
            """CREATE TABLE trial_outcomes (
                trial TEXT, entry TEXT, session TEXT, at REAL, offered INTEGER, mistake INTEGER,
                PRIMARY KEY (trial, session))"""
        ]
    ],
)


def latest_trial(app: App, state: EntryState) -> tuple[str, float]:
    """The secret of the entry's latest trial, and when it began. Empty if it has had none."""
    begun = [(row.data["trial"], row.at) for row in app.journal.rows(state.id, "trial") if row.data["trial"]]
    return begun[-1] if begun else ("", 0.0)


def outcomes(app: App, trial: str) -> list[tuple[bool, bool]]:
    app.store.ensure(SCHEMA)
    rows = app.store.execute("SELECT offered, mistake FROM trial_outcomes WHERE trial = ? ORDER BY at", trial)
    return [(bool(offered), bool(mistake)) for offered, mistake in rows]


def follow_trials(app: App, run: Run) -> None:
    running = [state for state in app.library.entries() if state.trial]
    if not running:
        return
    app.store.ensure(SCHEMA)
    earliest = min(latest_trial(app, state)[1] for state in running)
    for session in app.sessions.pending(STEP):
        if session.finished and session.last >= earliest:
            records = list(app.traces.read(session.key))
            for state in running:
                _record(app, state, session, records)
            app.sessions.mark_done(session, STEP)
    for state in running:
        found = verdict(outcomes(app, state.trial))
        if found != RUNNING or state.standing not in ACTIVE:
            cause = found if found != RUNNING else f"the entry was {state.status}"
            app.gate.set_trial(state.id, "rematch", cause, running=False)


def _record(app: App, state: EntryState, session: Session, records: Sequence[Record]) -> None:
    start = next((record for record in records if isinstance(record, Start) and not record.id), None)
    calls = [record for record in records if isinstance(record, ToolCall)]
    # A fork, or a session that began before the trial, may still hold the entry from earlier.
    if start is None or state.trial not in start.trials or any(r.at < start.at - _SLACK for r in calls):
        return
    report = app.library.report(state, state.last_good)
    redirects = app.redirects.of_session(session.key)
    if state.kind == "skill":
        # A denied attempt is a mistake here, or a hook would hide the difference.
        mistake = any(matching(Matcher(report.mistake), calls)) or any(r.lesson == state.id for r in redirects)
    else:
        mistake = bool(read_story(records).troubled or redirects)
    when = Matcher(report.when)
    if mistake or not when.describes_calls or any(matching(when, calls)):
        outcome = {"at": start.at, "offered": start.trials[state.trial], "mistake": mistake}
        app.store.put("trial_outcomes", trial=state.trial, entry=state.id, session=session.key, **outcome)
