"""A lesson that is ignored gets a hook, or a place in the main prompt."""

from collections.abc import Iterator

from rematch_core.api import (
    ACTIVE,
    FRAGMENT,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    HookMode,
    Item,
    Matcher,
    Origin,
    Reason,
    RematchError,
    Report,
    Run,
    one_line,
    pretty_json,
    printable,
    say,
)
from rematch_plugins.counting.verdicts import living_evidence
from rematch_plugins.counting.votes import matching, read_story
from rematch_plugins.kit.options import EntryId
from rematch_plugins.kit.terminal import describe_standing

STEP = "enforce"

_IGNORED = (Reason.RECURRED, Reason.RECURRED_LATELY)


def propose_hooks(app: App, run: Run) -> None:
    with app.votes.news_for(STEP) as changed:
        for state in map(app.library.get, changed):
            counted = state.standing in ACTIVE or state.standing == "failed"
            if (
                counted
                and state.kind == "skill"
                and (recurred := app.votes.first(state, "recurrence"))
            ):
                report = app.library.report(state, state.last_good)
                if report.mistake and not hooks_for(app, state):
                    app.plugins.get(HookMode, "block")
                    _propose(app, state, report, recurred.voter)


def hooks_for(app: App, state: EntryState) -> list[EntryState]:
    """Declined ones too, so that they are not proposed again."""
    hooks = [other for other in app.library.entries(state.branch) if other.kind == "hook"]
    return [hook for hook in hooks if app.library.report(hook).enforces in (state.name, state.id)]


def _propose(app: App, state: EntryState, report: Report, session: str) -> None:
    hook = {"mode": "block", "match": report.mistake, "message": one_line(report.description, 1000)}
    spec = {"kind": "hook", "enforces": state.name, "when": report.when, "hook": hook}
    exposure = read_story(list(app.traces.read(session))).exposures.get(state.id)
    call = next(matching(Matcher(report.mistake), exposure.calls if exposure else ()), "")
    if evidence := [Evidence(session, call, offending=call)] * bool(call) + living_evidence(
        app, state
    ):
        entry = Entry(f"enforce-{state.name}", {SPEC: pretty_json(spec).encode()})
        app.gate.stage(entry, state.branch, Origin.ESCALATION.of(state.id), evidence, hold=True)


def not_working(app: App) -> Iterator[Item]:
    for state in app.library.entries():
        ignored = state.standing == "failed" and state.kind == "skill" and state.reason in _IGNORED
        if ignored and not (report := app.library.report(state, state.last_good)).mistake:
            text = (
                f"rematch: the lesson {state.name} is not working: you have had to repeat it. "
                f"{report.description}\n"
                f"Keep it anyway with `rematch library pin {state.name}`, "
                "or put it into the main prompt with "
                f"`rematch library fragment {state.name}`."
            )
            data = {"name": state.name, "status": state.status}
            yield Item(
                printable(text), f"not-working-{state.id}-{int(state.changed)}", data, state.branch
            )


def make_fragment(app: App, entry_id: EntryId) -> None:
    """Add a skill's trigger line and text to the main agent's prompt.

    The fragment then waits for your approval.
    """
    app.gate.refresh()
    state = app.library.find(entry_id)
    content = app.library.content(state)
    if "text" not in state.current.parts or FRAGMENT in content.files:
        raise RematchError(f"{state.name} is not a skill, or has a fragment already.")
    units = [
        line
        for line in content.document().body.split("\n")
        if line.strip() and not line.startswith("#")
    ]
    fragment = "\n".join([content.description, *units, ""])
    evidence = app.sessions.record_request(f"library fragment {state.name}", state.branch)
    with app.store.transaction():
        if state.standing not in ACTIVE:
            app.gate.change(state.id, "revive", "user", Reason.MADE_FRAGMENT)
        entry = Entry(state.name, {**content.files, FRAGMENT: fragment.encode()})
        state = app.gate.amend(state.id, entry, [evidence], actor="user")
    say(describe_standing(state))
