from typing import Annotated

from typer import Option

from rematch_core.api import App, plural, say, say_json
from rematch_plugins.kit.options import AsJson
from rematch_plugins.reflection.lessons.screen import lesson_json, say_lessons
from rematch_plugins.reflection.lessons.store import Lessons

_SHOWN = 20


def lessons(
    app: App,
    everything: Annotated[
        bool, Option("--all", help="Also those that were said once and became no rule.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """What you have had to tell your agent, the most repeated first, and what became of it."""
    found = Lessons(app).listed()
    if as_json:
        say_json([lesson_json(lesson) for lesson in found])
        return
    shown = found
    if not everything:
        shown = [lesson for lesson in found if lesson.sessions > 1 or lesson.entries][:_SHOWN]
    say_lessons(app, shown)
    if not found:
        say("No lessons yet. `rematch learn` looks for them in your history.")
    elif more := len(found) - len(shown):
        say(f"`rematch lessons --all` shows {plural(more, 'more lesson')}.")
