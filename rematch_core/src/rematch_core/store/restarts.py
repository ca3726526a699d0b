"""When counters were restarted, by this machine's clock.

An entry's `since` is the same on every machine, and a clock that is ahead can put it in the future.
A ballot from between the real restart and `since` is dated `since`, so that all machines count it.
"""

import math
import time
from collections.abc import Sequence

from rematch_core.entries.state import EntryState, Row
from rematch_core.store.journal import VOTE, Journal

#: A local row about no entry: the time by which another machine's restart had surely happened.
_HEARD = "restart-heard"


def ballot_time(journal: Journal, state: EntryState, at: float) -> float:
    """The time to give a ballot of this machine's whose session began at `at`."""
    if at < state.since and at >= _restarted(journal, state):
        return state.since
    return at


def note_restarts(journal: Journal, arrived: Sequence[Row]) -> None:
    """After a merge. It dates again the votes that were cast before the news of a restart came."""
    now = time.time()
    for row in arrived:
        state = journal.state(row.entry) if row.data.get("recount") else None
        if state is None or state.since <= now or state.since != max(row.at, row.clock):
            continue
        # Its machine wrote all of these before now, which shows how far ahead it is at least.
        latest = max(other.at for other in arrived if other.machine == row.machine)
        restarted = row.at - max(0, latest - now)
        data = {"entry": state.id, "since": state.since, "at": restarted}
        journal.append("", _HEARD, "rematch", "a clock is ahead", data)
        own = (vote for vote in journal.rows(state.id, VOTE) if vote.machine == journal.machine)
        for vote in {vote.data["voter"]: vote for vote in own}.values():
            if restarted <= vote.data["at"] < state.since:
                journal.append(
                    state.id, VOTE, vote.actor, vote.cause, vote.data | {"at": state.since}
                )


def _restarted(journal: Journal, state: EntryState) -> float:
    for row in journal.rows("", _HEARD):
        if (row.data["entry"], row.data["since"]) == (state.id, state.since):
            return float(row.data["at"])
    now = time.time()
    for row in journal.select(
        "entry = ? AND event != ? AND clock = ?", state.id, VOTE, state.since
    ):
        if row.machine == journal.machine and row.at <= now:
            return row.at
    # With no better knowledge, as after this clock was set back, a vote comes after the restart.
    return -math.inf if state.since > now else state.since
