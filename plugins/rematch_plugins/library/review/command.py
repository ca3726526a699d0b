import sys
from contextlib import suppress
from typing import Annotated

from typer import Option

from rematch_core.api import (
    App,
    Json,
    RematchError,
    one_line,
    plural,
    repository_name,
    run_setup,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.library.keys import Quit
from rematch_plugins.library.review.corrections import unlearned
from rematch_plugins.library.review.queue import Waiting, describe, lesson_kind, waiting_entries
from rematch_plugins.library.review.screens import (
    Back,
    decide_entry,
    decide_failing,
    decide_lesson,
    reconsider,
)
from rematch_plugins.reflection.lessons.records import Lesson

_TITLES = {
    "approval": "Waits for approval",
    "refused": "Refused by lint",
    "not-working": "Not working",
    "repeated": "You keep repeating this",
    "flagged": "A likely correction",
}


def review(
    app: App,
    limit: Annotated[int, Option(min=0, help="How many lessons to go through.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Decide, with one key each, on what waits for approval and on the lessons that you repeat.

    With no terminal, or with --json, it only lists them.
    """
    run_setup(app)
    entries = waiting_entries(app)
    lessons, more = unlearned(app, limit)
    items: list[Waiting | Lesson] = [*entries, *lessons]
    if as_json:
        say_json([describe(app, item) for item in items])
        return
    if not items:
        say("Nothing waits for you.")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        decided = _walk(app, items)
        say(f"\n{decided:,} decided, {len(items) - decided:,} left for later.")
    else:
        say_table(
            ["KIND", "WHAT"],
            [(row["kind"], _subject(row)) for row in (describe(app, item) for item in items)],
        )
        say("Run `rematch review` in a terminal to decide on them.")
    if more:
        say(f"Not shown: {plural(more, 'more lesson')}. Decide on these first, or raise --limit.")


def _subject(row: Json) -> str:
    if "name" in row:
        return f"{repository_name(row['branch'])}/{row['name']}"
    return one_line(row["gist"], 100)


def _walk(app: App, items: list[Waiting | Lesson]) -> int:
    decided: set[int] = set()
    position = 0
    with suppress(Quit):
        while position < len(items):
            item = items[position]
            title = _TITLES[item.kind if isinstance(item, Waiting) else lesson_kind(item)]
            say(f"\n--- {position + 1} of {len(items)}: {title} ---", "bold")
            try:
                if _decide(app, item, again=position in decided):
                    decided.add(position)
                position += 1
            except Back:
                position = max(position - 1, 0)
            # A running session should not wait for the rest of the review.
            if app.journal.changed:
                app.publish()
    return len(decided)


def _decide(app: App, item: Waiting | Lesson, *, again: bool) -> bool:
    try:
        if isinstance(item, Lesson):
            return decide_lesson(app, item)
        if again:
            return reconsider(app, item.state.id)
        if item.kind == "not-working":
            return decide_failing(app, item.state)
        return decide_entry(app, item.state.id)
    except RematchError as error:
        app.warn(str(error))
        return False
