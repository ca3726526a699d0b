import math
import re
from datetime import datetime, time
from typing import Annotated

from typer import Option

from rematch_core.api import (
    App,
    Ballot,
    EntryState,
    Json,
    RematchError,
    Row,
    apply_row,
    by_thread,
    one_line,
    say,
    say_json,
    tally,
)
from rematch_plugins.kit.options import AsJson, EntryId
from rematch_plugins.why.rates import ENOUGH, effect

_VOTES_SHOWN = 30
_QUOTES_SHOWN = 10


def why(
    app: App,
    entry_id: EntryId,
    asof: Annotated[str | None, Option(metavar="TIME", help="An ISO time or date, or epoch seconds.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the quotes behind an entry, each vote and transition, and mistakes per opportunity before and after it."""
    app.take_in_edits()
    now, until = app.library.find(entry_id), _moment(asof) if asof else math.inf
    state, transitions, votes = _replay([row for row in app.journal.rows(now.id) if row.at <= until])
    if state is None:
        raise RematchError(f"{now.name} did not exist yet: it was made at {_stamp(now.created)}.")
    latest = {row.data["voter"]: Ballot(**row.data) for row in votes}
    ballots = by_thread(ballot for ballot in latest.values() if ballot.at >= state.since)
    report = app.library.report(now, state.last_good or now.current.hash)
    answer = {
        "id": state.id,
        "name": state.name,
        "branch": state.branch,
        "status": state.status,
        "origin": state.origin,
        "description": report.description or report.hook.get("condition", ""),
        "counters": tally(ballots),
        "quotes": [_quote(app, item.session, item.record, item.at) for item in state.evidence[:_QUOTES_SHOWN]],
        "transitions": transitions,
        "votes": [{"at": r.at, "session": r.data["voter"], "vote": r.data["vote"], "cause": r.cause} for r in votes],
        "effect": effect(app, state, report, ballots) if state.kind == "skill" else None,
    }
    items = [] if asof else app.sections("why", now)
    if as_json:
        say_json(answer | {item.key: item.data for item in items if item.key})
        return
    _show(answer, f" as of {_stamp(until)}" if asof else "")
    for item in items:
        say(f"\n{item.text}")


def _moment(text: str) -> float:
    """A date means the end of that day. A time with no zone is local."""
    try:
        if re.fullmatch(r"\d{9,11}(\.\d*)?", text):
            return float(text)
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise RematchError(f"{text!r} is not a time. Write 2027-01-02, 2027-01-02T15:04:05 or epoch seconds.") from None
    return (datetime.combine(moment, time.max) if len(text) <= len("2027-01-02") else moment).timestamp()


def _stamp(at: float) -> str:
    return datetime.fromtimestamp(at).isoformat(" ", "seconds")


def _replay(rows: list[Row]) -> tuple[EntryState | None, list[Json], list[Row]]:
    state, transitions = None, []
    for row in rows:
        if row.event != "vote" and (state := apply_row(state, row)):
            transitions.append(
                {"at": row.at, "event": row.event, "by": row.actor, "cause": row.cause, "status": state.status}
            )
    return state, transitions, [row for row in rows if row.event == "vote"]


def _quote(app: App, session: str, record: str, at: float) -> Json:
    return {"at": at, "session": session, "text": app.traces.quote(session, record)}


def _show(answer: Json, when: str) -> None:
    say(f"{answer['name']} is {answer['status']} in {answer['branch']}{when}. {answer['description']}")
    say("Sessions: " + ", ".join(f"{count} {name}" for name, count in answer["counters"].items()))
    say("\nEvidence:")
    for quote in answer["quotes"]:
        say(f"  {_stamp(quote['at'])}  {quote['session']}  {one_line(quote['text'], 200) or '(no quote)'}")
    hidden = len(answer["votes"]) - _VOTES_SHOWN
    say(f"\nHistory{f' (--json has {hidden:,} earlier votes)' if hidden > 0 else ''}:")
    lines = [(t["at"], f"{t['event']} by {t['by']} ({t['cause']}): now {t['status']}") for t in answer["transitions"]]
    lines += [(v["at"], f"vote {v['vote']} from {v['session']}: {v['cause']}") for v in answer["votes"][-_VOTES_SHOWN:]]
    for at, line in sorted(lines):
        say(f"  {_stamp(at)}  {line}")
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
