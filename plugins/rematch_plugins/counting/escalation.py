"""On a lesson's first recurrence, proposing the hook that would have stopped it."""

from rematch_core.api import (
    ACTIVE,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    HookMode,
    Matcher,
    Origin,
    Report,
    Run,
    one_line,
    pretty_json,
)
from rematch_plugins.counting.verdicts import living_evidence
from rematch_plugins.counting.votes import matching, read_story

STEP = "enforce"


def propose_hooks(app: App, run: Run) -> None:
    with app.votes.news_for(STEP) as changed:
        for state in map(app.library.get, changed):
            counted = state.standing in ACTIVE or state.standing == "failed"
            if counted and state.kind == "skill" and (recurred := app.votes.first(state, "recurrence")):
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
    if evidence := [Evidence(session, call, offending=call)] * bool(call) + living_evidence(app, state):
        entry = Entry(f"enforce-{state.name}", {SPEC: pretty_json(spec).encode()})
        app.gate.stage(entry, state.branch, Origin.ESCALATION.of(state.id), evidence, hold=True)
