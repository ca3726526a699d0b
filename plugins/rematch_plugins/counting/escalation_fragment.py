"""What is left for a lesson in words that keeps being ignored: the user may pin it, or make it a fragment."""

from collections.abc import Iterator

from rematch_core.api import ACTIVE, FRAGMENT, App, Entry, Item, Reason, RematchError, printable, say
from rematch_plugins.kit.options import EntryId
from rematch_plugins.kit.terminal_wording import describe_standing

_IGNORED = (Reason.RECURRED, Reason.RECURRED_LATELY)


def not_working(app: App) -> Iterator[Item]:
    for state in app.library.entries():
        ignored = state.standing == "failed" and state.kind == "skill" and state.reason in _IGNORED
        if ignored and not (report := app.library.report(state, state.last_good)).mistake:
            text = (
                f"rematch: the lesson {state.name} is not working: you have had to repeat it. {report.description}\n"
                f"Keep it anyway with `rematch library pin {state.name}`, or put it into the main prompt with "
                f"`rematch library fragment {state.name}`."
            )
            data = {"name": state.name, "status": state.status}
            yield Item(printable(text), f"not-working-{state.id}-{int(state.changed)}", data, state.branch)


def make_fragment(app: App, entry_id: EntryId) -> None:
    """Add a skill's trigger line and text to the main agent's prompt. The fragment then waits for your approval."""
    app.gate.refresh()
    state = app.library.find(entry_id)
    content = app.library.content(state)
    if "text" not in state.current.parts or FRAGMENT in content.files:
        raise RematchError(f"{state.name} is not a skill, or has a fragment already.")
    units = [line for line in content.document().body.split("\n") if line.strip() and not line.startswith("#")]
    fragment = "\n".join([content.description, *units, ""])
    evidence = app.sessions.record_request(f"library fragment {state.name}", state.branch)
    with app.store.transaction():
        if state.standing not in ACTIVE:
            app.gate.change(state.id, "revive", "user", Reason.MADE_FRAGMENT)
        entry = Entry(state.name, {**content.files, FRAGMENT: fragment.encode()})
        state = app.gate.amend(state.id, entry, [evidence], actor="user")
    say(describe_standing(state))
