from collections.abc import Iterator
from typing import Annotated

from typer import Option

from rematch_core.api import App, EntryState, HookMode, Item, Json, RematchError, plural, say, say_json
from rematch_plugins.counting.trial_outcomes import latest_trial, outcomes
from rematch_plugins.counting.trial_verdict import HARMFUL, HELPFUL, NO_EFFECT, RUNNING
from rematch_plugins.kit.options import AsJson, EntryId


def trial(
    app: App,
    entry_id: EntryId,
    stop: Annotated[bool, Option("--stop", help="End the trial, and offer the entry to every session again.")] = False,
    again: Annotated[bool, Option("--again", help="Start a new trial of an entry that has had one.")] = False,
    as_json: AsJson = False,
) -> None:
    """Withhold an entry from a random half of its sessions until there is a verdict. Run it again for the tally."""
    app.gate.refresh()
    state = app.library.find(entry_id)
    if stop:
        if not state.trial:
            raise RematchError(f"{state.name} is not under trial.")
        state = app.gate.set_trial(state.id, "user", "stopped", running=False)
    elif not state.trial and (again or not latest_trial(app, state)[0]):
        _check(app, state)
        state = app.gate.set_trial(state.id, "user", "started", running=True)
    standing = _standing(app, state)
    say_json(standing) if as_json else say(_describe(state, standing))


def _check(app: App, state: EntryState) -> None:
    hook = app.library.report(state).hook
    if hook and "deny" in app.plugins.get(HookMode, hook["mode"]).needs:
        raise RematchError(f"{state.name} denies calls, so it is never withheld. Use `rematch backtest` instead.")
    if not state.live:
        raise RematchError(f"{state.name} is {state.status}, so there is nothing to withhold.")
    if state.kind == "skill" and not app.library.report(state).mistake:
        app.warn(f"{state.name} has no `mistake`, so only sessions in which you repeat the lesson can tell.")


def _standing(app: App, state: EntryState) -> Json:
    found = outcomes(app, latest_trial(app, state)[0])
    arms = {
        name: {"sessions": sum(o == had for o, _ in found), "mistakes": sum(o == had and m for o, m in found)}
        for name, had in (("offered", True), ("withheld", False))
    }
    return {"verdict": RUNNING if state.trial else list(app.journal.rows(state.id, "trial"))[-1].cause, **arms}


def _describe(state: EntryState, standing: Json) -> str:
    with_it, without = (
        f"{plural(standing[arm]['mistakes'], 'mistake')} in {plural(standing[arm]['sessions'], 'session')}"
        for arm in ("offered", "withheld")
    )
    heading = {
        RUNNING: f"{state.name} is under trial, and it is too early for a verdict",
        HELPFUL: f"The trial found {state.name} helpful",
        HARMFUL: f"The trial found {state.name} harmful; `rematch library retire {state.name}` withdraws it",
        NO_EFFECT: f"The trial found no effect of {state.name}",
    }.get(standing["verdict"], f"The trial of {state.name} ended with no verdict ({standing['verdict']})")
    return f"{heading}. With it: {with_it}. Without it: {without}."


def section(app: App, state: EntryState) -> Iterator[Item]:
    if latest_trial(app, state)[0]:
        standing = _standing(app, state)
        yield Item(_describe(state, standing), "trial", standing)


def news(app: App) -> Iterator[Item]:
    query = "SELECT DISTINCT entry FROM journal JOIN entries USING (entry) WHERE event = 'trial'"
    for state in [app.library.get(entry_id) for (entry_id,) in app.store.execute(query).fetchall()]:
        for item in () if state.trial else section(app, state):
            yield Item(f"rematch: {item.text}", f"trial-{latest_trial(app, state)[0]}", item.data, state.branch)
