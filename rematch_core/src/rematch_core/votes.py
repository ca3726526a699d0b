"""Sessions' votes on entries. Each is a journal row, and a later one from the same voter replaces it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rematch_core.journal import VOTE, Journal
from rematch_core.state import EntryState
from rematch_core.store import Store

#: In rising order of weight. A session and its forks make one thread, which casts the weightiest of their votes.
Vote = Literal["none", "unmeasured", "clean", "harm", "recurrence"]
_WEIGHT = {"none": 0, "unmeasured": 1, "clean": 2, "harm": 3, "recurrence": 4}


class Ballot(NamedTuple):
    #: A session's key.
    voter: str
    thread: str
    vote: Vote
    #: When the session was first offered the entry.
    at: float
    #: The model that ran it.
    family: str = ""


def tally(ballots: Sequence[Ballot]) -> dict[str, int]:
    votes = [ballot.vote for ballot in ballots]
    counts = {vote: sum(cast == vote for cast in votes) for vote in ("clean", "recurrence", "harm")}
    return {"matched": sum(counts.values()), **counts}


class Votes:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal

    def cast(self, entry: str, ballot: Ballot, cause: str) -> bool:
        """Record `ballot` unless it changes nothing. Returns whether it did."""
        before = self._store.value("SELECT vote FROM votes WHERE entry = ? AND voter = ?", entry, ballot.voter)
        if ballot.vote == (before or "none"):
            return False
        self._journal.append(entry, VOTE, "rematch", cause, ballot._asdict())
        return True

    def of(self, entry: EntryState) -> list[Ballot]:
        """One ballot for each thread, oldest first, so the order of counting does not matter."""
        rows = self._store.execute(
            "SELECT voter, thread, vote, at, family FROM votes WHERE entry = ? AND at >= ? AND vote != 'none'"
            " ORDER BY at, voter",
            *(entry.id, entry.since),
        )
        threads: dict[str, Ballot] = {}
        for ballot in map(Ballot._make, rows):
            first = threads.setdefault(ballot.thread, ballot)
            if _WEIGHT[ballot.vote] > _WEIGHT[first.vote]:
                threads[ballot.thread] = first._replace(vote=ballot.vote)
        return list(threads.values())
