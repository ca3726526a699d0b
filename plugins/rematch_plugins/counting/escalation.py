"""A lesson that is ignored gets a hook."""

from rematch_core.api import (
    ACTIVE,
    SPEC,
    App,
    Entry,
    EntryState,
    Evidence,
    HookMode,
    Origin,
    Report,
    Run,
    one_line,
    pretty_json,
)
from rematch_plugins.counting.opportunities import Rule
from rematch_plugins.counting.story import read_story
from rematch_plugins.counting.verdicts import living_evidence

STEP = "enforce"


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
    story = read_story(list(app.traces.read(session)))
    evidence = living_evidence(app, state)
    if exposure := story.exposures.get(state.id):
        lapses = Rule.of(report, state.name).lapses(story.records)
        calls = [lapse.record.id for lapse in lapses if lapse.record.at >= exposure.first]
        evidence = [Evidence(session, call, offending=call) for call in calls[:1]] + evidence
    if evidence:
        entry = Entry(f"enforce-{state.name}", {SPEC: pretty_json(spec).encode()})
        app.gate.stage(entry, state.branch, Origin.ESCALATION.of(state.id), evidence, hold=True)
