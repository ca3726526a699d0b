"""Trying an entry on stored sessions, and saying what came of it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import (
    SHARED,
    App,
    Entry,
    Harness,
    HookMode,
    Json,
    Matcher,
    RematchError,
    Request,
    Snapshot,
    compile_hook,
    index_live_sessions,
    lessons_by_branch,
    plain,
    plural,
    progress_bar,
    repository_name,
    say,
    say_json,
)
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch
from rematch_plugins.kit.pool import mapper
from rematch_plugins.kit.terminal import day
from rematch_plugins.reports.scan import Hit, Search, Sighting, scan

_CHUNK = 100
#: A trace takes about this many times as long to search as a transcript of its size takes to
#: import.
_DENSITY = 4
#: A summary comes between two keypresses, so it looks at the latest sessions only.
_SUMMARY_SESSIONS = 200
_SUMMARY_CALLS = 3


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
    scope = {"name": entry.name, "branch": home, "sessions": len(keys)}
    return scope | _result(sightings, _correction_test(app, entry), limit)


def search_for(app: App, entry: Entry) -> Search:
    when = plain(entry.spec.when)
    mistake = plain(entry.spec.mistake)
    if entry.spec.hook is not None:
        hook = compile_hook(app.plugins, entry)
        mode = app.plugins.get(HookMode, hook["mode"])
        unhooked = {harness.name: harness.unhooked for harness in app.plugins.all(Harness)}
        lessons = {}
        if app.root.snapshot.exists():
            lessons = lessons_by_branch(app.root, Snapshot.read(app.root))
        return Search(when, mistake, mode, hook["settings"], unhooked=unhooked, lessons=lessons)
    omission = plain(entry.spec.omission)
    if not (Matcher(when).describes_calls or Matcher(mistake).describes_calls or omission):
        raise RematchError(
            f"{entry.name} describes no tool call in `when`, `mistake` or `omission`, "
            "so there is nothing to search for."
        )
    return Search(when, mistake, omission=omission)


def _correction_test(app: App, entry: Entry) -> Callable[[Hit], bool]:
    """Whether the next prompt corrected that call, and not something else in its turn."""
    names = (entry.name, entry.spec.enforces)
    states = [state for state in app.library.entries() if state.name in names or state.id in names]
    ids = {state.id for state in states}
    redirects = app.redirects.all()
    corrections = {redirect.record for redirect in redirects}
    tellings = {item.record for state in states for item in state.evidence if item.human}
    tellings |= {redirect.record for redirect in redirects if redirect.lesson in ids}
    return lambda hit: hit.answer in tellings or (hit.named and hit.answer in corrections)


def _result(sightings: list[Sighting], is_corrected: Callable[[Hit], bool], limit: int) -> Json:
    # A fork repeats its parent's calls.
    hits = sorted(
        {hit[1:]: hit for found in sightings for hit in found.hits}.values(),
        key=lambda hit: -hit.at,
    )
    return {
        "applied_sessions": len(sightings),
        "applied": sum(sighting.applied for sighting in sightings),
        "fired": len(hits),
        "corrected": sum(map(is_corrected, hits)),
        "calls": [
            {
                "session": hit.session,
                "at": hit.at,
                "call": hit.what,
                "corrected": is_corrected(hit),
            }
            for hit in hits[:limit]
        ],
    }


def describe(result: Json, search: Search) -> Iterator[str]:
    where = "all repositories" if result["branch"] == SHARED else repository_name(result["branch"])
    yield f"{result['name']}, over {plural(result['sessions'], 'stored session')} of {where}:"
    calls = plural(result["applied"], "call")
    sessions = plural(result["applied_sessions"], "session")
    if result["applied"] > result["fired"] or Matcher(search.when).describes_calls:
        yield f"Its situation came up in {calls}, in {sessions}."
    times = plural(result["fired"], "time")
    if search.mode and ("deny" in search.mode.needs or "before" in search.settings):
        found = f"It would have denied {plural(result['fired'], 'call')}."
    elif search.mode:
        found = f"It would have fired {times}."
    elif search.omission:
        found = f"The rule was broken {times}."
    elif search.mistake:
        found = f"The mistake was made {times}."
    else:
        return
    if result["fired"]:
        found += f" Your next prompt corrected {result['corrected']} of them."
    yield found
    for call in result["calls"]:
        session = call["session"].partition("/")[2][:8]
        mark = "  <- corrected" if call["corrected"] else ""
        yield f"  {day(call['at'])}  {session}  {call['call']}{mark}"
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

    An entry in the library is tried on its own repository, and a folder on all of them.
    """
    entry, home = _subject(app, subject)
    home = resolve_branch(app, branch) if branch else home
    search = search_for(app, entry)
    result = run_search(app, entry, search, home, limit)
    if as_json:
        say_json(result)
    else:
        say("\n".join(describe(result, search)))


def _subject(app: App, subject: str) -> tuple[Entry, str]:
    app.take_in_edits()
    known = any(subject in (state.id, state.name) for state in app.library.entries())
    if Path(subject).is_dir() and not known:
        return Entry.read(Path(subject)), SHARED
    state = app.library.find(subject)
    return app.library.content(state), state.branch
