"""Sessions' votes on entries.

Each is a journal row, and a later one from the same voter replaces it.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Literal, NamedTuple

from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.state import EntryState
from rematch_core.store.database import Store
from rematch_core.store.journal import VOTE, Journal
from rematch_core.store.restarts import ballot_time

#: In rising order of weight. A session and its forks make one thread, which casts the weightiest of
#: their votes.
Vote = Literal["none", "unmeasured", "clean", "harm", "recurrence"]
_WEIGHT = {"none": 0, "unmeasured": 1, "clean": 2, "harm": 3, "recurrence": 4}
_SELECT = "SELECT voter, thread, vote, at, model FROM votes WHERE entry = ? AND at >= ?"


class Ballot(NamedTuple):
    """One session's vote on an entry."""

    #: A session's key, or its pseudonym if another machine counted it.
    voter: str
    thread: str
    vote: Vote
    #: When the session was first offered the entry.
    at: float
    model: str = ""


def by_thread(ballots: Iterable[Ballot]) -> list[Ballot]:
    """One ballot for each thread, oldest first, so the order of counting does not matter."""
    threads: dict[str, Ballot] = {}
    for ballot in sorted(
        (b for b in ballots if b.vote != "none"), key=lambda b: (b.at, pseudonym(b.voter))
    ):
        first = threads.setdefault(thread := pseudonym(ballot.thread), ballot)
        if _WEIGHT[ballot.vote] > _WEIGHT[first.vote]:
            threads[thread] = ballot._replace(at=first.at)
    return list(threads.values())


def tally(ballots: Sequence[Ballot]) -> dict[str, int]:
    """The counters that these ballots add up to."""
    return counters(Counter(ballot.vote for ballot in ballots))


def counters(counts: Counter[str]) -> dict[str, int]:
    """The counters that are shown to users, from the number of each vote."""
    measured = {vote: counts[vote] for vote in ("clean", "recurrence", "harm")}
    return {"matched": sum(measured.values()), **measured}


class Votes:
    """Sessions' votes on entries."""

    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal

    def cast(self, entry: str, ballot: Ballot, cause: str) -> bool:
        """Record `ballot` unless it changes nothing. Returns whether it did."""
        return bool(self.cast_all([(entry, ballot, cause)]))

    def cast_all(self, casts: Sequence[tuple[str, Ballot, str]]) -> int:
        """Like `cast`, for many at once, with one ballot for an entry from each voter.

        Returns how many were recorded.
        """
        with self._store.transaction():
            held = self._held(casts)
            state_of = cache(self._journal.state)
            new = []
            for entry, ballot, cause in casts:
                if ballot.vote == held.get((entry, pseudonym(ballot.voter)), "none"):
                    continue
                state = state_of(entry)
                if state is None or pseudonym(ballot.thread) in state.born_from:
                    continue
                at = ballot_time(self._journal, state, ballot.at)
                new.append((entry, cause, ballot._asdict() | {"at": at}))
            self._journal.append_votes(new)
        return len(new)

    def _held(self, casts: Sequence[tuple[str, Ballot, str]]) -> dict[tuple[str, str], str]:
        """The votes that stand, by entry and by the voter's pseudonym."""
        rows = self._store.execute(
            "SELECT entry, pseudonym, vote FROM votes"
            " WHERE entry IN (SELECT value FROM json_each(?))"
            " AND pseudonym IN (SELECT value FROM json_each(?))",
            json.dumps(list({entry for entry, _, _ in casts})),
            json.dumps(list({pseudonym(ballot.voter) for _, ballot, _ in casts})),
        )
        return {(entry, voter): vote for entry, voter, vote in rows}

    def of(self, entry: EntryState) -> list[Ballot]:
        return by_thread(map(Ballot._make, self._store.execute(_SELECT, entry.id, entry.since)))

    def latest(self, entry: EntryState, limit: int) -> list[Ballot]:
        """The ballots of the last `limit` sessions that were measured, oldest first."""
        query = f"{_SELECT} AND vote NOT IN ('none', 'unmeasured') ORDER BY at DESC LIMIT ?"
        return by_thread(
            map(Ballot._make, self._store.execute(query, entry.id, entry.since, limit))
        )

    def first(self, entry: EntryState, vote: Vote) -> Ballot | None:
        """The oldest ballot with this vote."""
        rows = self._store.execute(
            f"{_SELECT} AND vote = ? ORDER BY at LIMIT 1", entry.id, entry.since, vote
        )
        return next(map(Ballot._make, rows), None)

    def models(self, entry: EntryState) -> list[str]:
        """The models that the entry has ever been measured on."""
        query = (
            "SELECT DISTINCT model FROM votes WHERE entry = ? "
            "AND vote NOT IN ('none', 'unmeasured')"
        )
        return [model for (model,) in self._store.execute(query, entry.id)]

    def entries(self) -> list[str]:
        """The ids of the entries that have votes."""
        query = (
            "SELECT entry FROM entries e WHERE EXISTS (SELECT 1 FROM votes WHERE entry = e.entry)"
        )
        return [entry for (entry,) in self._store.execute(query)]

    def with_vote(self, entry: EntryState, vote: Vote) -> list[Ballot]:
        """Each voter's ballot with this vote, forks included."""
        rows = self._store.execute(f"{_SELECT} AND vote = ?", entry.id, entry.since, vote)
        return list(map(Ballot._make, rows))

    def threads_before(self, entry: EntryState, at: float) -> list[str]:
        """The threads whose ballots are dated before `at`, whether or not they still count."""
        query = "SELECT thread FROM votes WHERE entry = ? AND at < ?"
        return [thread for (thread,) in self._store.execute(query, entry.id, at)]

    def branches(self, entry: EntryState) -> list[str]:
        """The branches of the stored sessions in which the entry has ever been measured."""
        query = (
            "SELECT DISTINCT sessions.branch FROM votes JOIN sessions ON voter = session"
            " WHERE entry = ? AND vote NOT IN ('none', 'unmeasured')"
        )
        return [branch for (branch,) in self._store.execute(query, entry.id)]

    def counts(self, entry: EntryState) -> Counter[str]:
        """How many threads cast each vote.

        It is worked out once, and kept until the entry's votes change.
        """
        stored = self._store.value(
            "SELECT counts FROM counters WHERE entry = ? AND since = ?", entry.id, entry.since
        )
        if stored is not None:
            return Counter(json.loads(stored))
        if not self._store.value("SELECT 1 FROM votes WHERE entry = ?", entry.id):
            return Counter()
        with self._store.transaction():
            counts = Counter[str](ballot.vote for ballot in self.of(entry))
            self._store.put(
                "counters", entry=entry.id, since=entry.since, counts=json.dumps(counts)
            )
        return counts

    @contextmanager
    def news_for(self, step: str) -> Iterator[dict[str, float]]:
        """The entries with votes that `step` has not dealt with, each with the time of
        the oldest such ballot.
        """
        seen = self._store.value("SELECT seq FROM bookmarks WHERE step = ?", step) or 0
        head = self._journal.head
        rows = self._store.execute(
            "SELECT entry, min(json_extract(data, '$.at')) FROM journal NOT INDEXED"
            " WHERE seq > ? AND seq <= ? AND event = ? AND entry IN (SELECT entry FROM entries) "
            "GROUP BY entry",
            *(seen, head, VOTE),
        )
        yield dict(rows.fetchall())
        if head != seen:
            self._store.put("bookmarks", step=step, seq=head)
