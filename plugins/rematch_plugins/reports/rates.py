"""Mistakes per opportunity, before and after an entry.

An opportunity is a session in which its situation came up.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rematch_core.api import OWN_HARNESS, SHARED, App, Ballot, EntryState, Json, Run, pseudonym
from rematch_plugins.reports.source import BASELINES, VOTED

if TYPE_CHECKING:
    from rematch_core.api import Report

#: Fewer opportunities than this, on either side, say nothing.
ENOUGH = 5
#: How many of the sessions before the entry are read.
BASELINE_SESSIONS = 100
_Z = 1.96


def rate(mistakes: int, opportunities: int) -> Json:
    """With Wilson's 95% interval."""
    if not opportunities:
        return {"mistakes": 0, "opportunities": 0, "rate": None, "interval": None}
    share = mistakes / opportunities
    spread = _Z**2 / opportunities
    middle = (share + spread / 2) / (1 + spread)
    reach = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    interval = [max(0.0, middle - reach), min(1.0, middle + reach)]
    return {
        "mistakes": mistakes,
        "opportunities": opportunities,
        "rate": share,
        "interval": interval,
    }


def compare(before: Json, after: Json) -> Json:
    """The change, with Newcombe's 95% interval."""
    if min(before["opportunities"], after["opportunities"]) < ENOUGH:
        return {
            "before": before,
            "after": after,
            "change": None,
            "interval": None,
            "verdict": "too early",
        }
    change = after["rate"] - before["rate"]
    low = change - math.hypot(
        after["rate"] - after["interval"][0], before["interval"][1] - before["rate"]
    )
    high = change + math.hypot(
        after["interval"][1] - after["rate"], before["rate"] - before["interval"][0]
    )
    verdict = "fewer mistakes" if high < 0 else "more mistakes" if low > 0 else "no clear change"
    return {
        "before": before,
        "after": after,
        "change": change,
        "interval": [low, high],
        "verdict": verdict,
    }


def is_disable(ballot: Ballot) -> bool:
    """A disable casts a vote too, but is no session.

    Another machine's is known only by its pseudonym.
    """
    return ballot.vote == "harm" and (
        ballot.voter.startswith("disable-") or ballot.voter == pseudonym(f"disable-{ballot.at}")
    )


def rate_of(ballots: Iterable[Ballot]) -> Json:
    measured = [
        ballot for ballot in ballots if ballot.vote != "unmeasured" and not is_disable(ballot)
    ]
    return rate(sum(ballot.vote == "recurrence" for ballot in measured), len(measured))


def effect(app: App, state: EntryState, report: "Report", ballots: Iterable[Ballot]) -> Json:
    return compare(rate(*baseline(app, state, report)), rate_of(ballots))


def baseline(app: App, state: EntryState, report: "Report") -> tuple[int, int]:
    """Mistakes and opportunities.

    The session that it was born from is left out: it was chosen for the mistake.
    """
    # Imported here: `report` uses only the arithmetic above, and has no time for patterns.
    from rematch_core.api import Matcher
    from rematch_plugins.reports.scan import Search, scan

    if not (report.mistake or Matcher(report.when).describes_calls):
        return 0, 0
    # A session that was offered the entry did not come before it, whatever its clock said.
    voted = app.store.execute(
        "SELECT thread FROM votes WHERE entry = ? AND at < ?", state.id, state.created
    )
    left_out = set(map(pseudonym, [*state.born_from, *(thread for (thread,) in voted)]))
    earlier = app.sessions.recent(
        None if state.branch == SHARED else state.branch, BASELINE_SESSIONS, state.created
    )
    threads = {
        session.key: session.thread
        for session in earlier
        if pseudonym(session.thread) not in left_out
    }
    sightings = scan(app.traces, Search(report.when, report.mistake), list(threads))
    repeated = {item.thread for item in state.evidence} & set(threads.values())
    wrong = {threads[sighting.session] for sighting in sightings if sighting.hits} | repeated
    return len(wrong), len({threads[sighting.session] for sighting in sightings} | wrong)


def store_baselines(app: App, run: Run) -> None:
    """Keep the baseline of each skill that has votes, so that a report need read no trace."""
    app.store.ensure(BASELINES)
    stamps = dict(app.store.execute("SELECT entry, stamp FROM baselines").fetchall())
    voted = app.store.execute(VOTED)
    states = [
        state for (entry,) in voted.fetchall() if (state := app.library.get(entry)).kind == "skill"
    ]
    ends = _session_ends(app) if states else {}
    for state in states:
        revision = state.last_good or state.current.hash
        earlier = bisect_left(ends[state.branch], state.created)
        stamp = f"{revision} {state.branch} {len(state.evidence)} {earlier}"
        if stamps.get(state.id) != stamp:
            mistakes, opportunities = baseline(app, state, app.library.report(state, revision))
            app.store.put(
                "baselines",
                entry=state.id,
                stamp=stamp,
                mistakes=mistakes,
                opportunities=opportunities,
            )


def _session_ends(app: App) -> dict[str, list[float]]:
    ends = defaultdict(list)
    query = "SELECT branch, last FROM sessions WHERE harness != ? ORDER BY last"
    for branch, last in app.store.execute(query, OWN_HARNESS):
        ends[branch].append(last)
        ends[SHARED].append(last)
    return ends
