"""Lessons as the user sees them."""

from collections.abc import Sequence

from rematch_core.api import App, Json, Reason, one_line, plural, say
from rematch_plugins.kit.terminal import clipped, say_wrapped
from rematch_plugins.reflection.lessons.records import Kind, Lesson

_QUOTE_LENGTH = 110


def lesson_json(lesson: Lesson) -> Json:
    return {
        "id": lesson.id,
        "kind": lesson.kind,
        "gist": lesson.gist,
        "sessions": lesson.sessions,
        "entry": lesson.entry.id if lesson.entry else None,
        "tellings": [
            {"session": told.session, "at": told.at, "branch": told.branch, "quote": told.quote}
            for told in lesson.tellings
        ],
    }


def how_often(lesson: Lesson) -> str:
    if len(lesson.tellings) == 1:
        return "once"
    often = f"{plural(len(lesson.tellings), 'time')} in {plural(lesson.sessions, 'session')}"
    if len(lesson.branches) > 1:
        often += f" of {len(lesson.branches)} repositories"
    return often


def fate(app: App, lesson: Lesson) -> str:
    """What became of it."""
    state = lesson.entry
    if state is None:
        return _why_no_entry(lesson)
    if state.status in ("pending", "refused"):
        return f"{state.name} waits for you in `rematch review`"
    if state.live and (written := app.library.report(state, state.last_good).written):
        return f"already in {written['file']}, and now watched as {state.name}"
    if state.live and app.policy.enabled and app.installed_harnesses():
        return f"your agent is now told, as {state.name}"
    if state.live:
        return f"saved as the rule {state.name}"
    if state.reason is Reason.SUPERSEDED:
        return "replaced by something that you said later"
    return f"{state.name} is {state.status}"


def _why_no_entry(lesson: Lesson) -> str:
    if lesson.waits_for_review and lesson.kind is Kind.ROUTINE:
        return "a routine, which `rematch review` can make a rule"
    if lesson.is_ripe and not (lesson.written or lesson.dismissed):
        return "not written yet"
    if lesson.waits_for_review:
        return "`rematch review` can make it a rule"
    if lesson.dismissed:
        return "you dismissed it"
    return "no rule unless you say it again"


def say_lessons(app: App, lessons: Sequence[Lesson]) -> None:
    for number, lesson in enumerate(lessons, 1):
        say_wrapped(f"{number:>3}. ", one_line(lesson.gist, 240), "bold")
        quote = lesson.typical.quote
        if quote != lesson.gist and lesson.is_typed:
            say(f'     "{clipped(quote, 7, _QUOTE_LENGTH)}"')
        verb = "Said" if lesson.is_typed else "Failed"
        say_wrapped("     ", f"{verb} {how_often(lesson)}: {fate(app, lesson)}.")
