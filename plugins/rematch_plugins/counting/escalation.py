"""A lesson that is ignored gets a hook."""

from rematch_core.api import (
    ACTIVE,
    App,
    EntryState,
    Evidence,
    HookMode,
    Origin,
    Report,
    Run,
)
from rematch_plugins.counting.opportunities import Rule
from rematch_plugins.counting.story import read_story
from rematch_plugins.counting.verdicts import living_evidence
from rematch_plugins.modes.enforcement import hook_against, hook_entry
from rematch_plugins.reflection.hooks import hooks_of

STEP = "enforce"


def propose_hooks(app: App, run: Run) -> None:
    with app.votes.news_for(STEP) as changed:
        for state in map(app.library.get, changed):
            counted = state.standing in ACTIVE or state.standing == "failed"
            if not counted or state.kind != "skill":
                continue
            if recurred := app.votes.first(state, "recurrence"):
                report = app.library.report(state, state.last_good)
                if (report.mistake or report.omission) and not hooks_of(app, state):
                    _propose(app, state, report, recurred.voter)


def _propose(app: App, state: EntryState, report: Report, session: str) -> None:
    story = read_story(list(app.traces.read(session)))
    lapses = []
    if exposure := story.exposures.get(state.id):
        found = Rule.of(report, state.name).lapses(story.records)
        lapses = [lapse for lapse in found if lapse.record.at >= exposure.first][:1]
    was_omission = any(lapse.kind == "omission" for lapse in lapses)
    hook = hook_against(report.when, {} if was_omission else report.mistake, report.omission)
    if hook is None:
        return
    app.plugins.get(HookMode, hook["mode"])
    evidence = living_evidence(app, state)
    if hook["mode"] == "require":
        # The calls around the first telling need not show a step that is missing.
        evidence = [item._replace(offending="", corrected="") for item in evidence]
    for lapse in lapses:
        if lapse.record.id:
            evidence.insert(0, Evidence(session, lapse.record.id, offending=lapse.record.id))
    if evidence:
        entry = hook_entry(state.name, report.description, report.when, hook)
        app.gate.stage(entry, state.branch, Origin.ESCALATION.of(state.id), evidence, hold=True)
