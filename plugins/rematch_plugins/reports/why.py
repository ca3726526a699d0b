import math
from typing import Annotated

from typer import Option

from rematch_core.api import App, EntryState, Json, RematchError, one_line, say, say_json
from rematch_plugins.kit.options import AsJson, EntryId
from rematch_plugins.reports.rates import ENOUGH
from rematch_plugins.reports.source import FromLake, Machine, open_lake
from rematch_plugins.reports.why_answer import find_in, from_journal, from_lake
from rematch_plugins.reports.why_moments import last_instant, stamp

_VOTES_SHOWN = 30


def why(
    app: App,
    entry_id: EntryId,
    asof: Annotated[str | None, Option(metavar="TIME", help="An ISO time or date, or epoch seconds.")] = None,
    lake: FromLake = False,
    machine: Machine = None,
    as_json: AsJson = False,
) -> None:
    """Show the quotes behind an entry, each vote and transition, and mistakes per opportunity before and after it.

    An entry that is not in the library is looked for in the lake.
    """
    app.take_in_edits()
    until = last_instant(asof) if asof else math.inf
    state = None if lake or machine else _in_library(app, entry_id)
    answer = from_journal(app, state, until) if state else _ask_lake(app, entry_id, machine, until)
    items = app.sections("why", state) if state and not asof else []
    if as_json:
        say_json(answer | {item.key: item.data for item in items if item.key})
        return
    _show(answer, ("" if state else f" on machine {answer['machine']}") + (f" as of {stamp(until)}" if asof else ""))
    for item in items:
        say(f"\n{item.text}")


def _in_library(app: App, text: str) -> EntryState | None:
    """None if only the lake can know it."""
    try:
        return app.library.find(text)
    except RematchError:
        ambiguous = any(s.id.startswith(text) or s.name.startswith(text) for s in app.library.entries())
        if ambiguous or not app.plugins.providers("lake"):
            raise
    return None


def _ask_lake(app: App, text: str, machine: str | None, until: float) -> Json:
    with open_lake(app, machine) as lake:
        if entry := find_in(lake, text):
            return from_lake(lake, entry, until)
        elsewhere = ", and `rematch report --lake`" if lake.machines else ""
        raise RematchError(f"No entry is named {text!r}. See `rematch library ls`{elsewhere}.")


def _show(answer: Json, when: str) -> None:
    about = f": {answer['description']}" if answer["description"] else "."
    say(f"{answer['name']} is {answer['status']} in {answer['branch']}{when}{about}")
    say("Sessions: " + ", ".join(f"{count} {name}" for name, count in answer["counters"].items()))
    say("\nEvidence:")
    for quote in answer["quotes"]:
        say(f"  {stamp(quote['at'])}  {quote['session']}  {one_line(quote['text'], 200) or '(no quote)'}")
    hidden = len(answer["votes"]) - _VOTES_SHOWN
    say(f"\nHistory{f' (--json has {hidden:,} earlier votes)' if hidden > 0 else ''}:")
    lines = [(t["at"], f"{t['event']} by {t['by']} ({t['cause']}): now {t['status']}") for t in answer["transitions"]]
    lines += [(v["at"], f"vote {v['vote']} from {v['session']}: {v['cause']}") for v in answer["votes"][-_VOTES_SHOWN:]]
    for at, line in sorted(lines, key=lambda line: line[0]):
        say(f"  {stamp(at)}  {line}")
    if answer["effect"]:
        _show_effect(answer["effect"])


def _show_effect(found: Json) -> None:
    say("\nMistakes per session in which its situation came up (95% interval):")
    for side in ("before", "after"):
        count = f"  {side}: {found[side]['mistakes']} in {found[side]['opportunities']}"
        interval = found[side]["interval"]
        say(f"{count}, {found[side]['rate']:.0%} ({interval[0]:.0%} to {interval[1]:.0%})" if interval else count)
    if found["interval"] is None:
        say(f"  It is too early to say: that takes {ENOUGH} such sessions on each side.")
    else:
        low, high = (f"{100 * edge:+.0f}" for edge in found["interval"])
        say(f"  {found['verdict'].capitalize()}: {100 * found['change']:+.0f} points ({low} to {high}).")
        say("  Other things changed too. `rematch trial` tests whether the entry is the cause.")
