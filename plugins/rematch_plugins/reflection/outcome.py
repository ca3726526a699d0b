"""What a pass of learning came to, for `learn`, `init` and `demo` to show."""

from collections.abc import Mapping

from rematch_core.api import COUNTS, FLAGGED, App, Json, Run, plural, say
from rematch_plugins.kit.terminal import describe_traces, entry_json, say_wrapped
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.lessons.screen import lesson_json, say_lessons
from rematch_plugins.reflection.lessons.store import Lessons

_REPEATED = 10
_NEW = 5
_CORRECTIONS = 15


def statuses(app: App) -> dict[str, str]:
    """Taken before a pass, to tell afterwards what it changed."""
    return {state.id: state.status for state in app.library.entries()}


def outcome_json(app: App, run: Run, before: Mapping[str, str]) -> Json:
    lessons = Lessons(app).listed()
    changed = [state for state in app.library.entries() if before.get(state.id) != state.status]
    redirects = [redirect for redirect in app.redirects.all() if redirect.kind != "failure"]
    redirects.sort(key=lambda one: (not one.lesson, not one.durable, -one.score))
    return {
        "imported": {name: run.tally[name] for name in ("sessions", *COUNTS, "skipped")},
        "stored_sessions": app.sessions.totals()["sessions"],
        "corrections_found": len(redirects),
        "corrections": [
            {
                "quote": app.traces.quote(redirect.session, redirect.record),
                "at": redirect.at,
                "branch": redirect.branch,
                "session": redirect.session,
            }
            for redirect in redirects[:_CORRECTIONS]
        ],
        "repeated": [_repeated(lesson) for lesson in lessons if lesson.sessions > 1][:_CORRECTIONS],
        "lessons": [lesson_json(lesson) for lesson in lessons],
        "entries": [
            entry_json(app, state) | {"description": app.library.report(state).description}
            for state in changed
        ],
        "notes": run.notes,
    }


def _repeated(lesson: Lesson) -> Json:
    told = lesson.typical
    where = {"quote": told.quote, "at": told.at, "branch": told.branch, "session": told.session}
    return where | {"times": len(lesson.tellings), "branches": len(lesson.branches)}


def say_outcome(app: App, run: Run, before: Mapping[str, str]) -> None:
    if not app.sessions.totals()["sessions"]:
        say("No sessions were found. If you have history elsewhere, name it: `rematch learn PATH`.")
        return
    imported = {name: run.tally[name] for name in ("sessions", *COUNTS)}
    is_new = any(imported.values())
    say(f"Imported {describe_traces(imported)}." if is_new else "Nothing new to import.")
    lessons = Lessons(app).listed()
    repeated = [lesson for lesson in lessons if lesson.sessions > 1]
    if repeated:
        say("\nYou keep repeating:", "bold")
        say_lessons(app, repeated[:_REPEATED])
    else:
        say("\nNothing was found that you have had to repeat in another session.")
    others = [lesson for lesson in lessons if lesson not in repeated[:_REPEATED]]
    new = [lesson for lesson in others if lesson.entry and lesson.entry.id not in before]
    if new:
        say("\nAlso learned:" if repeated else "\nLearned:", "bold")
        say_lessons(app, new[:_NEW])
    _say_next(app, lessons, len(repeated[:_REPEATED]) + len(new[:_NEW]))
    for note in dict.fromkeys(run.notes):
        say()
        say_wrapped("", note)


def _say_next(app: App, lessons: list[Lesson], shown: int) -> None:
    steps = []
    if more := len(lessons) - shown:
        steps.append(f"`rematch lessons --all` has {plural(more, 'more lesson')}.")
    waiting = sum(
        lesson.waits_for_review or bool(lesson.entry and lesson.entry.pending) for lesson in lessons
    )
    if waiting:
        steps.append(f"`rematch review` has {plural(waiting, 'lesson')} for you to decide on.")
    elif any(one.kind == FLAGGED and not one.lesson for one in app.redirects.all()):
        steps.append("`rematch review` shows likely corrections, for you to make rules of.")
    if not app.installed_harnesses():
        steps.append("Your agents get no rule until you run `rematch init`.")
    elif not app.policy.enabled:
        steps.append("Your agents get no rule until you run `rematch on`.")
    if steps:
        say()
        say_wrapped("", " ".join(steps))
