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
    run_setup,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.library.keys import Quit
from rematch_plugins.library.review.corrections import Correction, corrections
from rematch_plugins.library.review.queue import Waiting, describe, waiting_entries
from rematch_plugins.library.review.screens import decide_correction, decide_entry, decide_failing

_TITLES = {
    "approval": "Waits for approval",
    "refused": "Refused by lint",
    "not-working": "Not working",
}


def review(
    app: App,
    limit: Annotated[int, Option(min=0, help="How many corrections to go through.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Decide, with one key each, on approvals, refused proposals, lessons that do not work, and
    your corrections.

    With no terminal, or with --json, it only lists them.
    """
    run_setup(app)
    entries = waiting_entries(app)
    unlearned = corrections(app)
    items: list[Waiting | Correction] = [*entries, *unlearned[:limit]]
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
    if more := len(unlearned[limit:]):
        say(
            f"Not shown: {plural(more, 'more correction')}. "
            "Decide on these first, or raise --limit."
        )


def _subject(row: Json) -> str:
    if "name" in row:
        return f"{row['branch']}/{row['name']}"
    return one_line(row["quote"], 100)


def _walk(app: App, items: list[Waiting | Correction]) -> int:
    decided = 0
    with suppress(Quit):
        for number, item in enumerate(items, 1):
            if isinstance(item, Waiting):
                title = _TITLES[item.kind]
            else:
                title = f"{item.kind.capitalize()} correction"
            say(f"\n--- {number} of {len(items)}: {title} ---", "bold")
            decided += _decide(app, item)
            # A running session should not wait for the rest of the review.
            if app.journal.changed:
                app.publish()
    return decided


def _decide(app: App, item: Waiting | Correction) -> bool:
    try:
        if isinstance(item, Correction):
            return decide_correction(app, item)
        if item.kind == "not-working":
            return decide_failing(app, item.state)
        return decide_entry(app, item.state.id)
    except RematchError as error:
        app.warn(str(error))
        return False
