"""How often the mistake was made, or the lesson told, before there was an entry."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from rematch_core.api import SHARED, App, EntryState, Record, Run, ToolCall, pseudonym
from rematch_plugins.counting.effect import Rate, baseline_of
from rematch_plugins.counting.opportunities import Rule
from rematch_plugins.counting.outcomes import BASELINES

#: How many of the sessions before the entry are read.
SESSIONS = 100
#: It changes with the way in which baselines are worked out.
_METHOD = 2

Reader = Callable[[str], Sequence[Record]]


def had_mistake(rule: Rule, records: Sequence[Record]) -> bool | None:
    """None if the session was no opportunity."""
    if rule.lapses(records):
        return True
    calls = (record for record in records if isinstance(record, ToolCall))
    return False if any(map(rule.is_tested_by, calls)) else None


def find_baseline(app: App, state: EntryState, read: Reader | None = None) -> Rate:
    report = app.library.report(state, state.last_good or state.current.hash)
    rule = Rule.of(report, state.name)
    read = read or _reader(app)
    told = {pseudonym(item.thread) for item in state.evidence if item.human}
    left_out = _left_out(app, state)
    branch = None if state.branch == SHARED else state.branch
    wrong: dict[str, bool] = {}
    for session in reversed(app.sessions.recent(branch, SESSIONS, state.created)):
        thread = pseudonym(session.thread)
        if thread in left_out:
            continue
        if thread in told:
            wrong[thread] = True
        elif not rule.describes_calls:
            wrong.setdefault(thread, False)
        elif (found := had_mistake(rule, read(session.key))) is not None:
            wrong[thread] = found or wrong.get(thread, False)
    return baseline_of(list(wrong.values()))


def _left_out(app: App, state: EntryState) -> set[str]:
    """The last session that it was born from was chosen for its mistake.

    One that was offered the entry did not come before it, whatever its clock said.
    """
    born_from = set(map(pseudonym, state.born_from))
    births = [item for item in state.evidence if pseudonym(item.thread) in born_from]
    last = sorted(births, key=lambda item: item.at)[-1:]
    offered = app.votes.threads_before(state, state.created)
    return set(map(pseudonym, [*offered, *(item.thread for item in last)]))


def store_baselines(app: App, run: Run) -> None:
    """Keep the baseline of each skill that has votes, so that no command need read a trace."""
    app.store.ensure(BASELINES)
    stamps = dict(app.store.execute("SELECT entry, stamp FROM baselines").fetchall())
    voted = map(app.library.get, app.votes.entries())
    states = [state for state in voted if state.kind == "skill"]
    ends = _session_ends(app) if states else {}
    read = _reader(app)
    # The entries of one branch read the same sessions.
    for state in sorted(states, key=lambda state: (state.branch, state.created)):
        earlier = bisect_left(ends[state.branch], state.created)
        told = sum(item.at < state.created for item in state.evidence)
        stamp = f"{_METHOD} {state.last_good} {state.branch} {told} {earlier}"
        if stamps.get(state.id) != stamp:
            found = find_baseline(app, state, read)
            app.store.put("baselines", entry=state.id, stamp=stamp, **found._asdict())


def _reader(app: App) -> Reader:
    @lru_cache(maxsize=SESSIONS)
    def read(key: str) -> list[Record]:
        return [one for one in app.traces.read(key) if one.kind not in ("result", "reply")]

    return read


def _session_ends(app: App) -> dict[str, list[float]]:
    ends = defaultdict(list)
    for branch, last in app.sessions.ends():
        ends[branch].append(last)
        ends[SHARED].append(last)
    return ends
