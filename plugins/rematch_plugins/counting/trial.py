"""Trials: withholding an entry from half of its sessions, and comparing the halves."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from typer import Option

from rematch_core.api import (
    ACTIVE,
    COUNT_STEP,
    App,
    EntryState,
    HookMode,
    Item,
    Json,
    Reason,
    Record,
    RematchError,
    Run,
    Schema,
    Session,
    Start,
    ToolCall,
    plural,
    say,
    say_json,
)
from rematch_plugins.counting.opportunities import Rule
from rematch_plugins.counting.outcomes import TRIAL_STARTED
from rematch_plugins.counting.story import read_story
from rematch_plugins.kit.options import AsJson, EntryId

THRESHOLD = 20
#: The bet is spread over these chances that a mistake falls in a session without the entry.
_CHANCES = (0.65, 0.75, 0.85, 0.95)
#: An effect worth having shows long before this many mistakes, or this many sessions.
MOST_MISTAKES = 60
MOST_SESSIONS = 400

HELPFUL = Reason.TRIAL_HELPFUL
HARMFUL = "harmful"
NO_EFFECT = "no effect found"
RUNNING = "running"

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


# A test that stays valid however often it is looked at.
#
# Each session goes without the entry on the toss of a fair coin. If the entry does nothing, then a
# session with the mistake is as likely to be of one kind as of the other. Betting on "without" at
# any fixed odds is then a fair game, and by Ville's inequality the stake ever grows twentyfold in
# at most one trial out of twenty.


def stake(for_it: int, against_it: int) -> float:
    return sum(
        (2 * chance) ** for_it * (2 - 2 * chance) ** against_it for chance in _CHANCES
    ) / len(_CHANCES)


def verdict(outcomes: Iterable[tuple[bool, bool]]) -> str:
    """`outcomes` holds, for each session in turn, whether it had the entry and whether
    it had the mistake.
    """
    without = with_it = 0
    for sessions, (offered, mistake) in enumerate(outcomes, 1):
        if mistake:
            without = without + (not offered)
            with_it = with_it + offered
            if stake(without, with_it) >= THRESHOLD:
                return HELPFUL
            if stake(with_it, without) >= THRESHOLD:
                return HARMFUL
        if without + with_it >= MOST_MISTAKES or sessions >= MOST_SESSIONS:
            return NO_EFFECT
    return RUNNING


def latest_trial(app: App, state: EntryState) -> tuple[str, float]:
    """The secret of the entry's latest trial, and when it began. Empty if it has had none."""
    begun = [
        (row.data["trial"], row.at)
        for row in app.journal.rows(state.id, "trial")
        if row.data["trial"]
    ]
    return begun[-1] if begun else ("", 0.0)


def outcomes(app: App, trial: str) -> list[tuple[bool, bool]]:
    app.store.ensure(SCHEMA)
    rows = app.store.execute(
        "SELECT offered, mistake FROM trial_outcomes WHERE trial = ? ORDER BY at", trial
    )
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
    start = next(
        (record for record in records if isinstance(record, Start) and not record.id), None
    )
    calls = [record for record in records if isinstance(record, ToolCall)]
    # A fork, or a session that began before the trial, may still hold the entry from earlier.
    if (
        start is None
        or state.trial not in start.trials
        or any(r.at < start.at - _SLACK for r in calls)
    ):
        return
    mistake = _went_wrong(app, state, session, records)
    if mistake is not None:
        outcome = {"at": start.at, "offered": start.trials[state.trial], "mistake": mistake}
        app.store.put(
            "trial_outcomes", trial=state.trial, entry=state.id, session=session.key, **outcome
        )


def _went_wrong(
    app: App, state: EntryState, session: Session, records: Sequence[Record]
) -> bool | None:
    """None if the entry's situation did not come up."""
    rule = Rule.of(app.library.report(state, state.last_good), state.name)
    redirects = app.redirects.of_session(session.key)
    if state.kind == "skill":
        told = any(item.human and item.session == session.key for item in state.evidence)
        wrong = told or any(redirect.lesson == state.id for redirect in redirects)
    else:
        story = read_story(records)
        wrong = bool(story.clustered or story.stopped or redirects)
    if wrong or not rule.describes_calls:
        return wrong
    # A denied attempt is a mistake too, or a hook would hide the difference.
    return rule.was_broken(records)


def trial(
    app: App,
    entry_id: EntryId,
    stop: Annotated[
        bool, Option("--stop", help="End the trial, and offer the entry to every session again.")
    ] = False,
    again: Annotated[
        bool, Option("--again", help="Start a new trial of an entry that has had one.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Withhold an entry from a random half of its sessions until there is a verdict.

    Run it again for the tally.
    """
    app.gate.refresh()
    state = app.library.find(entry_id)
    if stop:
        if not state.trial:
            raise RematchError(f"{state.name} is not under trial.")
        state = app.gate.set_trial(state.id, "user", "stopped", running=False)
    elif not state.trial and (again or not latest_trial(app, state)[0]):
        _check(app, state)
        state = app.gate.set_trial(state.id, "user", TRIAL_STARTED, running=True)
    results = _results(app, state)
    if as_json:
        say_json(results)
    else:
        say(_describe(state, results))


def _check(app: App, state: EntryState) -> None:
    hook = app.library.report(state).hook
    if hook and "deny" in app.plugins.get(HookMode, hook["mode"]).needs:
        raise RematchError(
            f"{state.name} denies calls, so it is never withheld. Use `rematch backtest` instead."
        )
    if not state.live:
        raise RematchError(f"{state.name} is {state.status}, so there is nothing to withhold.")
    if state.kind == "skill" and not Rule.of(app.library.report(state)).is_checkable:
        app.warn(
            f"{state.name} has no `mistake`, so only sessions in which you repeat the "
            "lesson can tell."
        )


def _results(app: App, state: EntryState) -> Json:
    found = outcomes(app, latest_trial(app, state)[0])
    arms = {
        name: {
            "sessions": sum(o == had for o, _ in found),
            "mistakes": sum(o == had and m for o, m in found),
        }
        for name, had in (("offered", True), ("withheld", False))
    }
    return {
        "verdict": RUNNING if state.trial else list(app.journal.rows(state.id, "trial"))[-1].cause,
        **arms,
    }


def _describe(state: EntryState, results: Json) -> str:
    with_it, without = (
        f"{plural(results[arm]['mistakes'], 'mistake')} in "
        f"{plural(results[arm]['sessions'], 'session')}"
        for arm in ("offered", "withheld")
    )
    heading = {
        RUNNING: f"{state.name} is under trial, and it is too early for a verdict",
        HELPFUL: f"The trial found {state.name} helpful",
        HARMFUL: (
            f"The trial found {state.name} harmful; "
            f"`rematch library retire {state.name}` withdraws it"
        ),
        NO_EFFECT: f"The trial found no effect of {state.name}",
    }.get(
        results["verdict"],
        f"The trial of {state.name} ended with no verdict ({results['verdict']})",
    )
    return f"{heading}. With it: {with_it}. Without it: {without}."


def section(app: App, state: EntryState) -> Iterator[Item]:
    if latest_trial(app, state)[0]:
        results = _results(app, state)
        yield Item(_describe(state, results), "trial", results)


def news(app: App) -> Iterator[Item]:
    for state in map(app.library.get, app.journal.entries_with("trial")):
        if state.trial:
            continue
        key = f"trial-{latest_trial(app, state)[0]}"
        for item in section(app, state):
            yield Item(f"rematch: {item.text}", key, item.data, state.branch)
