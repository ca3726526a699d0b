"""Whether the indexes of entries and votes are what a rebuild would make. It writes nothing."""

import json

from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.state import EntryState, apply_row
from rematch_core.parts import Parts
from rematch_core.store.journal import VOTE, ballot_of, entry_row, replaces_vote


def entries_agree(app: Parts) -> bool:
    erased = _erased(app)
    states: dict[str, EntryState | None] = {}
    for row in app.journal.besides_votes():
        if row.entry and row.entry not in erased:
            states[row.entry] = apply_row(states.get(row.entry), row)
    right = {entry_row(state) for state in states.values() if state}
    return right == set(map(tuple, app.store.execute("SELECT * FROM entries")))


def votes_agree(app: Parts) -> bool:
    """One entry at a time, so that a long history takes little memory."""
    execute = app.store.execute
    voted = execute("SELECT DISTINCT entry FROM journal WHERE event = ?", VOTE).fetchall()
    total = 0
    for entry in {entry for (entry,) in voted} - _erased(app) - {""}:
        right = _standing_votes(app, entry)
        stored = execute(
            "SELECT voter, thread, vote, at, model, pseudonym, machine FROM votes WHERE entry = ?",
            entry,
        )
        if right != set(map(tuple, stored)):
            return False
        total += len(right)
    return bool(total == app.store.value("SELECT count(*) FROM votes"))


def _erased(app: Parts) -> set[str]:
    return {row.entry for row in app.journal.rows(event="erased")}


def _standing_votes(app: Parts, entry: str) -> set[tuple[object, ...]]:
    rows = app.store.execute(
        "SELECT data, machine FROM journal WHERE entry = ? AND +event = ? ORDER BY clock, id",
        entry,
        VOTE,
    ).fetchall()
    # Parsed as one list, which takes a third of the time.
    ballots = json.loads(f"[{','.join([data for data, _ in rows])}]")
    standing: dict[str, tuple[str, ...]] = {}
    for ballot, (_, machine) in zip(ballots, rows, strict=True):
        voter = pseudonym(ballot["voter"])
        if voter in standing:
            _, _, earlier, *_, earlier_machine = standing[voter]
            if not replaces_vote(ballot["vote"], machine, earlier, earlier_machine):
                continue
        standing[voter] = (*ballot_of(ballot), voter, machine)
    return set(standing.values())
