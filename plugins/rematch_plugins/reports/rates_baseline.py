"""Storing how often the mistake was made before there was an entry."""

from bisect import bisect_left
from collections import defaultdict

from rematch_core.api import OWN_HARNESS, SHARED, App, Run
from rematch_plugins.reports.rates import baseline
from rematch_plugins.reports.source import BASELINES, VOTED


def store_baselines(app: App, run: Run) -> None:
    """Keep the baseline of each skill that has votes, so that a report need read no trace."""
    app.store.ensure(BASELINES)
    stamps = dict(app.store.execute("SELECT entry, stamp FROM baselines").fetchall())
    voted = app.store.execute(VOTED)
    states = [state for (entry,) in voted.fetchall() if (state := app.library.get(entry)).kind == "skill"]
    ends = _session_ends(app) if states else {}
    for state in states:
        revision, earlier = state.last_good or state.current.hash, bisect_left(ends[state.branch], state.created)
        stamp = f"{revision} {state.branch} {len(state.evidence)} {earlier}"
        if stamps.get(state.id) != stamp:
            mistakes, opportunities = baseline(app, state, app.library.report(state, revision))
            app.store.put("baselines", entry=state.id, stamp=stamp, mistakes=mistakes, opportunities=opportunities)


def _session_ends(app: App) -> dict[str, list[float]]:
    ends = defaultdict(list)
    query = "SELECT branch, last FROM sessions WHERE harness != ? ORDER BY last"
    for branch, last in app.store.execute(query, OWN_HARNESS):
        ends[branch].append(last)
        ends[SHARED].append(last)
    return ends
