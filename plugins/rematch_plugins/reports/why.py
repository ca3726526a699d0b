"""What `why` says, from this machine's journal or from the lake."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from operator import attrgetter
from typing import Annotated

from typer import Option

from rematch_core.api import (
    App,
    Ballot,
    EntryState,
    Json,
    RematchError,
    meant_by,
    one_line,
    plural,
    repository_name,
    say,
    say_json,
    tally,
)
from rematch_plugins.counting.baseline import find_baselines
from rematch_plugins.counting.effect import Effect, Rate
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.ladder import Ladder
from rematch_plugins.counting.outcomes import tellings_of
from rematch_plugins.kit.options import AsJson, EntryId
from rematch_plugins.reflection.lessons.store import Lessons
from rematch_plugins.reports.lessons import describe_lapses
from rematch_plugins.reports.providers import LAKE, open_lake
from rematch_plugins.reports.rates import MEANINGS
from rematch_plugins.reports.source import (
    Cast,
    EntryHistory,
    FromLake,
    Lake,
    Machine,
    counted,
    replay,
)

_CLOCK = re.compile(r"[Tt ]\d\d(:?\d\d)?(:?\d\d)?([.,]\d+)?")

_QUOTES_SHOWN = 10
_CHOICES_SHOWN = 20
_VOTES_SHOWN = 30


def stamp(at: float) -> str:
    """With no space, for the shell's sake, and with the zone only in the hour that a
    clock change repeats.
    """
    moment = datetime.fromtimestamp(math.floor(at))
    return (moment.astimezone() if moment.fold else moment).isoformat()


def last_instant(text: str) -> float:
    """The end of the day, hour, minute or second that `text` names.

    A time with no zone is local.
    """
    text = text.strip()
    try:
        if re.fullmatch(r"\d{9,11}(\.\d*)?", text):
            start = float(text)
            length = 0 if "." in text else 1
        elif clock := _CLOCK.search(text):
            start = datetime.fromisoformat(text).timestamp()
            length = _seconds_named(clock)
        else:
            return datetime.combine(datetime.fromisoformat(text), time.max).timestamp()
    except (ValueError, OverflowError):
        raise RematchError(
            f"{text!r} is not a time. Write 2027-01-02, 2027-01-02T15:04:05 or epoch seconds."
        ) from None
    return math.nextafter(start + length, -math.inf) if length else start


def _seconds_named(clock: re.Match[str]) -> int:
    """The length of the smallest unit that is written out."""
    minutes, seconds, fraction = clock.groups()
    if fraction:
        return 0
    if seconds:
        return 1
    return 60 if minutes else 3600


def from_journal(app: App, now: EntryState, until: float) -> Json:
    rows = [row for row in app.journal.rows(now.id) if row.at <= until]
    steps = list(replay(rows))
    if not steps:
        raise _too_early(now.name, now.created)
    state = steps[-1][1]
    transitions = [transition for _, _, transition in steps]
    report = app.library.report(now, state.last_good or now.current.hash)
    description = report.description or report.hook.get("condition", "")
    before = find_baselines(app, [state])[0] if state.kind == "skill" else Rate()
    quotes = _quotes(app, state)
    casts = [
        Cast(row.at, row.cause, Ballot(**row.data), row.machine)
        for row in rows
        if row.event == "vote"
    ]
    history = EntryHistory(state.id, state.kind, state.origin, transitions, description, before)
    history.tellings = tellings_of(state)
    answer = _answer(history, casts, quotes)
    if until == math.inf:
        answer["saves"] = Firings(app).saves().get(state.id, 0)
        if state.live and answer["effect"]["verdict"] is Effect.IGNORED:
            answer["advice"] = Ladder(app).next_step(state)
    return answer


def _quotes(app: App, state: EntryState) -> list[Json]:
    """`text` is the whole prompt, and `words` the part of it that tells this lesson, if known."""
    lessons = Lessons(app)
    lesson = lessons.get(lessons.by_entry().get(state.id, ""))
    words = {told.record: told.quote for told in lesson.tellings} if lesson else {}
    return [
        {
            "at": item.at,
            "session": item.session,
            "text": app.traces.quote(item.session, item.record),
            "words": words.get(item.record, ""),
        }
        for item in sorted(state.evidence, key=attrgetter("at"))[-_QUOTES_SHOWN:]
    ]


def from_lake(lake: Lake, entry: EntryHistory, until: float) -> Json:
    first = entry.transitions[0]
    entry.transitions = [transition for transition in entry.transitions if transition.at <= until]
    if not entry.transitions:
        raise _too_early(first.name, first.at)
    entry.tellings = [told for told in entry.tellings if told.at <= until]
    casts = [cast for cast in lake.casts(entry.id) if cast.at <= until]
    return _answer(entry, casts, lake.quotes(entry.id, until)[-_QUOTES_SHOWN:]) | {
        "machine": entry.machine
    }


def find_in(lake: Lake, text: str) -> EntryHistory | None:
    """By the same forms as in the library."""
    found = meant_by(text, lake.histories(), _names)
    if len(found) > 1:
        lines = map(_describe_choice, found[:_CHOICES_SHOWN])
        raise RematchError(
            f"{text!r} could be several entries in the lake. Give one's id:{''.join(lines)}"
        )
    return found[0] if found else None


def _names(entry: EntryHistory) -> tuple[str, str, str]:
    now = entry.transitions[-1]
    return entry.id, now.branch, now.name


def _describe_choice(entry: EntryHistory) -> str:
    now = entry.transitions[-1]
    name = f"{repository_name(now.branch)}/{now.name}"
    return f"\n  {entry.id}  {name} ({now.status}) on {entry.machine}"


def _too_early(name: str, created: float) -> RematchError:
    return RematchError(f"{name} did not exist yet: it was made at {stamp(created)}.")


def _answer(entry: EntryHistory, casts: Sequence[Cast], quotes: list[Json]) -> Json:
    then = entry.transitions[-1]
    ballots = counted(casts, then.since)
    return {
        "id": entry.id,
        "name": then.name,
        "kind": entry.kind,
        "branch": then.branch,
        "status": then.status,
        "origin": entry.origin,
        "description": entry.description,
        "counters": tally(ballots),
        "quotes": quotes,
        "transitions": [transition.as_json() for transition in entry.transitions],
        "votes": [
            {"at": c.at, "session": c.ballot.voter, "vote": c.ballot.vote, "cause": c.cause}
            for c in casts
        ],
    } | entry.progress(ballots)


def why(
    app: App,
    entry_id: EntryId,
    asof: Annotated[
        str | None, Option(metavar="TIME", help="An ISO time or date, or epoch seconds.")
    ] = None,
    lake: FromLake = False,
    machine: Machine = None,
    as_json: AsJson = False,
) -> None:
    """Show whether an entry has helped, the quotes behind it, and each vote and transition.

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
    _show(
        answer,
        ("" if state else f" on machine {answer['machine']}")
        + (f" as of {stamp(until)}" if asof else ""),
    )
    for item in items:
        say(f"\n{item.text}")


def _in_library(app: App, text: str) -> EntryState | None:
    """None if only the lake can know it."""
    try:
        return app.library.find(text)
    except RematchError:
        ambiguous = meant_by(text, app.library.entries(), attrgetter("id", "branch", "name"))
        if ambiguous or not app.plugins.providers(LAKE):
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
    repository = repository_name(answer["branch"])
    say(f"{answer['name']} is {answer['status']} in {repository}{when}{about}")
    for line in _verdict_lines(answer):
        say(line)
    cut = len(answer["quotes"]) == _QUOTES_SHOWN
    say(f"\nEvidence, the latest {_QUOTES_SHOWN}:" if cut else "\nEvidence:")
    for quote in answer["quotes"]:
        words = one_line(quote.get("words") or quote["text"], 200) or "(no quote)"
        say(f"  {stamp(quote['at'])}  {quote['session']}  {words}")
    hidden = len(answer["votes"]) - _VOTES_SHOWN
    say(f"\nHistory{f' (--json has {hidden:,} earlier votes)' if hidden > 0 else ''}:")
    lines = [
        (t["at"], f"{t['event']} by {t['by']} ({t['cause']}): now {t['status']}")
        for t in answer["transitions"]
    ]
    lines += [
        (v["at"], f"vote {v['vote']} from {v['session']}: {v['cause']}")
        for v in answer["votes"][-_VOTES_SHOWN:]
    ]
    for at, line in sorted(lines, key=lambda line: line[0]):
        say(f"  {stamp(at)}  {line}")


def _verdict_lines(answer: Json) -> Iterator[str]:
    effect = answer["effect"]
    yield f"\nEffect: {effect['verdict']}: {MEANINGS[effect['verdict']]}."
    if effect["verdict"] is Effect.IGNORED:
        yield f"  It was {describe_lapses(answer)}. {answer['advice']}".rstrip()
    elif answer["saves"]:
        yield f"  Stopped by a hook: {plural(answer['saves'], 'call')}."
    if answer["kind"] == "skill":
        said = answer["said"]
        before = plural(said["before"], "session")
        yield f"  You said it in {before} before, and in {said['since']:,} since."
        yield f"  Before: {_describe_side(effect['before'])}."
        yield f"  After: {_describe_side(effect['after'])}."
    if effect["verdict"] is Effect.HELPED:
        yield "  Unless a trial found this, your work may have changed: `rematch trial` tells."
    counters = (f"{count} {name}" for name, count in answer["counters"].items())
    yield f"Sessions: {', '.join(counters)}"


def _describe_side(rate: Json) -> str:
    if not rate["opportunities"]:
        return "no session in which it applied"
    sessions = plural(rate["opportunities"], "session")
    return f"broken or repeated in {rate['mistakes']:,} of {sessions} where it applied"
