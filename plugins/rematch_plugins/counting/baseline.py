"""How often the mistake was made, or the lesson told, before there was an entry."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rematch_core.api import SHARED, App, EntryState, Run, Session, pseudonym
from rematch_plugins.counting.effect import Rate, baseline_of
from rematch_plugins.counting.opportunities import Rule, RuleIndex
from rematch_plugins.counting.outcomes import BASELINES

#: How many of the sessions before the entry are read.
SESSIONS = 100
#: It changes with the way in which baselines are worked out.
_METHOD = 2


def find_baselines(app: App, states: Sequence[EntryState]) -> list[Rate]:
    """Each session is read once, however many of the entries it came before."""
    rules = [_rule(app, state) for state in states]
    earlier = [_earlier_sessions(app, state) for state in states]
    readers = defaultdict(list)
    for number, sessions in enumerate(earlier):
        if rules[number].describes_calls:
            for session in sessions:
                readers[session.key].append(number)
    index = RuleIndex(rules)
    broken = {}
    for key, numbers in readers.items():
        narrowed = index.narrow(list(app.traces.read(key)))
        for number in numbers:
            broken[number, key] = rules[number].was_broken(narrowed[number])
    rates = []
    for number, state in enumerate(states):
        # For a lesson in words alone, every session is an opportunity.
        found = [(one.thread, broken.get((number, one.key), False)) for one in earlier[number]]
        rates.append(_rate(state, found))
    return rates


def _rule(app: App, state: EntryState) -> Rule:
    return Rule.of(app.library.report(state, state.last_good or state.current.hash), state.name)


def _earlier_sessions(app: App, state: EntryState) -> list[Session]:
    """Oldest first."""
    branch = None if state.branch == SHARED else state.branch
    left_out = _left_out(app, state)
    sessions = reversed(app.sessions.recent(branch, SESSIONS, state.created))
    return [session for session in sessions if pseudonym(session.thread) not in left_out]


def _rate(state: EntryState, found: Iterable[tuple[str, bool | None]]) -> Rate:
    """`found` holds each session's thread, and whether it broke the rule."""
    told = {pseudonym(item.thread) for item in state.evidence if item.human}
    wrong: dict[str, bool] = {}
    for thread, broken in found:
        if broken or pseudonym(thread) in told:
            wrong[thread] = True
        elif broken is not None:
            wrong.setdefault(thread, False)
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
    outdated = {}
    for state in states:
        earlier = bisect_left(ends[state.branch], state.created)
        told = sum(item.at < state.created for item in state.evidence)
        stamp = f"{_METHOD} {state.last_good} {state.branch} {told} {earlier}"
        if stamps.get(state.id) != stamp:
            outdated[state.id] = stamp
    states = [state for state in states if state.id in outdated]
    for state, rate in zip(states, find_baselines(app, states), strict=True):
        app.store.put("baselines", entry=state.id, stamp=outdated[state.id], **rate._asdict())


def _session_ends(app: App) -> dict[str, list[float]]:
    ends = defaultdict(list)
    for branch, last in app.sessions.ends():
        ends[branch].append(last)
        ends[SHARED].append(last)
    return ends
