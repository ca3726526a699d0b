"""What `why` says, from this machine's journal or from the lake."""

from collections.abc import Sequence

from rematch_core.api import App, Ballot, EntryState, Json, RematchError, tally
from rematch_plugins.reports.rates import baseline, compare, rate, rate_of
from rematch_plugins.reports.source import Cast, Chronicle, Lake, counted, replay
from rematch_plugins.reports.why_moments import stamp

_QUOTES_SHOWN = 10


def from_journal(app: App, now: EntryState, until: float) -> Json:
    rows = [row for row in app.journal.rows(now.id) if row.at <= until]
    steps = list(replay(rows))
    if not steps:
        raise _too_early(now.name, now.created)
    state, transitions = steps[-1][1], [transition for _, _, transition in steps]
    report = app.library.report(now, state.last_good or now.current.hash)
    description = report.description or report.hook.get("condition", "")
    before = baseline(app, state, report) if state.kind == "skill" else (0, 0)
    quotes = [
        {"at": item.at, "session": item.session, "text": app.traces.quote(item.session, item.record)}
        for item in state.evidence[:_QUOTES_SHOWN]
    ]
    casts = [Cast(row.at, row.cause, Ballot(**row.data), row.machine) for row in rows if row.event == "vote"]
    return _answer(Chronicle(state.id, state.kind, state.origin, transitions, description, before), casts, quotes)


def from_lake(lake: Lake, entry: Chronicle, until: float) -> Json:
    first = entry.transitions[0]
    entry.transitions = [transition for transition in entry.transitions if transition.at <= until]
    if not entry.transitions:
        raise _too_early(first.name, first.at)
    casts = [cast for cast in lake.casts(entry.id) if cast.at <= until]
    return _answer(entry, casts, lake.quotes(entry.id, until)[:_QUOTES_SHOWN]) | {"machine": entry.machine}


def find_in(lake: Lake, text: str) -> Chronicle | None:
    """By the same forms as in the library."""
    names = [(entry, entry.transitions[-1]) for entry in lake.chronicles()]
    found = [(entry, now) for entry, now in names if text in (entry.id, now.name, f"{now.branch}/{now.name}")]
    found = found or [(e, now) for e, now in names if text and (e.id.startswith(text) or now.name.startswith(text))]
    if len(found) > 1:
        lines = (f"\n  {e.id}  {now.branch}/{now.name} ({now.status}) on {e.machine}" for e, now in found[:20])
        raise RematchError(f"{text!r} could be several entries in the lake. Give one's id:{''.join(lines)}")
    return found[0][0] if found else None


def _too_early(name: str, created: float) -> RematchError:
    return RematchError(f"{name} did not exist yet: it was made at {stamp(created)}.")


def _answer(entry: Chronicle, casts: Sequence[Cast], quotes: list[Json]) -> Json:
    then = entry.transitions[-1]
    ballots = counted(casts, then.since)
    return {
        "id": entry.id,
        "name": then.name,
        "branch": then.branch,
        "status": then.status,
        "origin": entry.origin,
        "description": entry.description,
        "counters": tally(ballots),
        "quotes": quotes,
        "transitions": [transition.as_json() for transition in entry.transitions],
        "votes": [{"at": c.at, "session": c.ballot.voter, "vote": c.ballot.vote, "cause": c.cause} for c in casts],
        "effect": compare(rate(*entry.before), rate_of(ballots)) if entry.kind == "skill" else None,
    }
