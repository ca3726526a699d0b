from collections import Counter
from collections.abc import Iterator

from rematch_core.api import App, EntryState, Json, charged_calls, plural, say, say_json
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.wins import is_kept_by_use
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import describe_traces
from rematch_plugins.kit.waiting import waits_for_approval
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports.lessons import (
    Progress,
    describe_additions,
    describe_kept,
    lesson_lines,
    sort_lessons,
)

_LESSONS_SHOWN = 3


def status(app: App, as_json: AsJson = False) -> None:
    """Show what became of your lessons, what waits for you, the cost, and what is stored."""
    app.take_in_edits()
    figures = _figures(app)
    items = app.sections("status")
    if as_json:
        say_json(figures | {item.key: item.data for item in items if item.key})
        return
    for line in _lines(figures):
        say(line)
    for item in items:
        say(item.text)
    say(f"Root: {app.root.path}")
    say(f"\nNext: {_next_step(app, figures)}", "bold")


def _next_step(app: App, figures: Json) -> str:
    if not figures["enabled"]:
        return "`rematch on` starts rematch again."
    if not figures["installed"]:
        return "`rematch init` sets up your agents, and learns from your history."
    if figures["pending"]:
        return "`rematch review` takes you through what waits."
    if not figures["traces"]["sessions"]:
        return "use your agent as usual. Correct it, or type `remember: RULE` in a session."
    if ignored := figures["lessons"]["ignored"]:
        return f"`rematch why {ignored[0]['name']}` shows where that rule is ignored."
    if any(lesson.waits_for_review for lesson in Lessons(app).listed()):
        return "`rematch review` can make rules of what you keep repeating."
    return "nothing needs you. `rematch lessons` lists what was learned."


def _figures(app: App) -> Json:
    states = app.library.entries()
    progress = Progress(app)
    skills = [state for state in states if state.kind == "skill" and state.live]
    lessons = {state.id: _names(state) | progress.of(state) for state in skills}
    kept = [
        lessons[state.id]["effect"]["verdict"]
        for state in skills
        if state.status == "kept" and is_kept_by_use(state.origin, app.votes.counts(state)["clean"])
    ]
    return {
        "lessons": sort_lessons(lessons.values()),
        "skills_kept": len(kept),
        "kept_effects": Counter(kept),
        "model_tokens": sum(call.tokens for call in charged_calls(app.store)),
        "additions": Firings(app).additions(),
        "enabled": app.policy.enabled,
        "entries": Counter(state.status for state in states if not _is_held_back(app, state)),
        "pending": sum(waits_for_approval(app, state) for state in states),
        "traces": app.sessions.totals(),
        "installed": [harness.name for harness in app.installed_harnesses()],
        "root": str(app.root.path),
    }


def _is_held_back(app: App, state: EntryState) -> bool:
    """`review` does not offer it, so to count it as pending would send the user looking."""
    return state.status == "pending" and not waits_for_approval(app, state)


def _names(state: EntryState) -> Json:
    return {key: getattr(state, key) for key in ("id", "name", "kind", "branch", "status")}


def _lines(figures: Json) -> Iterator[str]:
    if not figures["enabled"]:
        yield "rematch is off."
    if lessons := list(lesson_lines(figures["lessons"], _LESSONS_SHOWN)):
        yield from lessons
        yield ""
    yield describe_kept(figures["kept_effects"])
    costs = describe_additions(figures["additions"])
    if figures["model_tokens"]:
        costs.insert(0, f"{plural(figures['model_tokens'], 'token')} in model calls")
    if costs:
        yield f"Cost so far: {'; '.join(costs)}"
    statuses = [f"{count} {name}" for name, count in sorted(figures["entries"].items())]
    yield f"Library: {', '.join(statuses) or 'empty'}"
    if figures["pending"]:
        waiting = plural(figures["pending"], "entry", "entries")
        yield f"Waiting for approval: {waiting}"
    yield f"Traces: {describe_traces(figures['traces'])}"
    yield f"Installed in: {', '.join(figures['installed']) or 'no host yet'}"
