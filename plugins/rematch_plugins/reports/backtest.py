"""Trying an entry on stored sessions, and saying what came of it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import (
    SHARED,
    App,
    Entry,
    HookMode,
    Json,
    Matcher,
    RematchError,
    Request,
    compile_hook,
    index_live_sessions,
    plain,
    plural,
    progress_bar,
    say,
    say_json,
)
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.pool import mapper
from rematch_plugins.kit.terminal import day
from rematch_plugins.reports.scan import Search, Sighting, scan

_CHUNK = 100
#: A trace takes about this many times as long to search as a transcript of its size takes to
#: import.
_DENSITY = 4
#: A summary comes between two keypresses, so it looks at the latest sessions only.
_SUMMARY_SESSIONS, _SUMMARY_CALLS = 200, 3


def summary(app: App, entry: Entry, home: str) -> list[str]:
    """The lines that `review` shows."""
    search = search_for(app, entry)
    if search.mode and Request.kind in search.mode.listens:
        raise RematchError(
            f"{entry.name} acts on requests to the model, and traces do not hold those."
        )
    return list(
        describe(run_search(app, entry, search, home, _SUMMARY_CALLS, _SUMMARY_SESSIONS), search)
    )


def run_search(
    app: App, entry: Entry, search: Search, home: str, limit: int, sessions_limit: int = -1
) -> Json:
    list(index_live_sessions(app))
    sessions = app.sessions.recent(None if home == SHARED else home, sessions_limit)
    keys = [session.key for session in sessions]
    sightings: list[Sighting] = []
    chunks = [keys[start : start + _CHUNK] for start in range(0, len(keys), _CHUNK)]
    with (
        mapper(len(chunks), _DENSITY * sum(s.size for s in sessions)) as spread,
        progress_bar("Searching", len(chunks) if sessions_limit < 0 else 0) as advance,
    ):
        for found in spread(partial(scan, app.traces, search), chunks):
            sightings += found
            advance(1)
    return {"name": entry.name, "branch": home, "sessions": len(keys)} | _result(
        app, sightings, limit
    )


def search_for(app: App, entry: Entry) -> Search:
    when = plain(entry.spec.when)
    mistake = plain(entry.spec.mistake)
    if entry.spec.hook is not None:
        hook = compile_hook(app.plugins, entry)
        return Search(when, mistake, app.plugins.get(HookMode, hook["mode"]), hook["settings"])
    if not (Matcher(when).describes_calls or Matcher(mistake).describes_calls):
        raise RematchError(
            f"{entry.name} describes no tool call in `when` or `mistake`, "
            "so there is nothing to search for."
        )
    return Search(when, mistake)


def _result(app: App, sightings: list[Sighting], limit: int) -> Json:
    corrections = {redirect.record for redirect in app.redirects.all()}
    # A fork repeats its parent's calls.
    hits = sorted(
        {hit[1:]: hit for found in sightings for hit in found.hits}.values(),
        key=lambda hit: -hit.at,
    )
    return {
        "applied_sessions": len(sightings),
        "applied": sum(sighting.applied for sighting in sightings),
        "fired": len(hits),
        "corrected": sum(hit.answer in corrections for hit in hits),
        "calls": [
            {
                "session": hit.session,
                "at": hit.at,
                "call": hit.what,
                "corrected": hit.answer in corrections,
            }
            for hit in hits[:limit]
        ],
    }


def describe(result: Json, search: Search) -> Iterator[str]:
    where = "all branches" if result["branch"] == SHARED else result["branch"]
    yield f"{result['name']}, over {plural(result['sessions'], 'stored session')} of {where}:"
    calls = plural(result["applied"], "call")
    sessions = plural(result["applied_sessions"], "session")
    if result["applied"] > result["fired"] or Matcher(search.when).describes_calls:
        yield f"Its situation came up in {calls}, in {sessions}."
    if search.mode and "deny" in search.mode.needs:
        found = f"It would have denied {plural(result['fired'], 'call')}"
    elif search.mode or search.mistake:
        found = (
            f"{'It would have fired' if search.mode else 'The mistake was made'} "
            f"{plural(result['fired'], 'time')}"
        )
    else:
        return
    corrected = f" Your next prompt was a correction after {result['corrected']} of them."
    yield f"{found}.{corrected if result['fired'] else ''}"
    for call in result["calls"]:
        session = call["session"].partition("/")[2][:8]
        yield (
            f"  {day(call['at'])}  {session}  {call['call']}{'  <- corrected' * call['corrected']}"
        )
    if unlisted := result["fired"] - len(result["calls"]):
        yield f"  and {unlisted:,} earlier"


def backtest(
    app: App,
    subject: Annotated[
        str, Argument(metavar="ID|PATH", help="An entry in the library, or an entry's folder.")
    ],
    branch: BranchName = None,
    limit: Annotated[int, Option(min=0, help="How many calls to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show where in stored history an entry would have applied or fired, and how often you
    corrected those calls.

    An entry in the library is tried on its own branch, and a folder on all of them.
    """
    entry, home = _subject(app, subject)
    home = resolve_branch(app, branch) if branch else home
    search = search_for(app, entry)
    result = run_search(app, entry, search, home, limit)
    say_json(result) if as_json else say("\n".join(describe(result, search)))


def _subject(app: App, subject: str) -> tuple[Entry, str]:
    app.take_in_edits()
    known = any(subject in (state.id, state.name) for state in app.library.entries())
    if Path(subject).is_dir() and not known:
        return Entry.read(Path(subject)), SHARED
    state = app.library.find(subject)
    return app.library.content(state), state.branch
