"""Working out the journal row that reverses an entry's latest change."""

from itertools import takewhile

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json
from rematch_core.entries.origin import Reason
from rematch_core.entries.state import EntryState, Row, apply_row
from rematch_core.parts import Parts

_REVERSIBLE = {
    "staged",
    "amended",
    "edited",
    "approved",
    "retire",
    "fail",
    "disable",
    "enable",
    "revive",
    "pinned",
    "moved",
}


def changed_last(parts: Parts) -> str:
    """The entry with this machine's latest change that can still be reversed; empty if none."""
    rows = parts.store.execute(
        "SELECT entry, event, at, machine, json_extract(data, '$.undoes') FROM journal "
        "JOIN entries USING (entry)"
        " WHERE event != 'vote' ORDER BY clock DESC, seq DESC"
    )
    undone = set()
    changed_elsewhere = set()
    for entry, event, at, machine, undoes in rows:
        if event in _REVERSIBLE and (entry, at) not in undone:
            if machine != parts.journal.machine:
                changed_elsewhere.add(entry)
            elif entry not in changed_elsewhere:
                return str(entry)
        undone.add((entry, undoes))
    return ""


def reversible_changes(parts: Parts, entry_id: str) -> list[Row]:
    """The entry's changes that can still be reversed, the latest first."""
    rows = list(parts.journal.rows(entry_id))
    undone = {row.data["undoes"] for row in rows if row.event == "undone"}
    return [row for row in reversed(rows) if row.event in _REVERSIBLE and row.at not in undone]


def reversal(parts: Parts, state: EntryState) -> tuple[str, Json]:
    changes = reversible_changes(parts, state.id)
    if not changes:
        raise RematchError(f"{state.name} has no change left to undo.")
    last = changes[0]
    before: EntryState | None = None
    for row in takewhile(lambda row: row.seq != last.seq, parts.journal.rows(state.id)):
        before = apply_row(before, row)
    data = _restoring(parts, state, last, before) | {"undoes": last.at}
    return Reason.UNDONE.cause(event=last.event), data


def _restoring(parts: Parts, state: EntryState, row: Row, before: EntryState | None) -> Json:
    if before is None:
        return {"standing": "retired"}
    if row.event in ("amended", "edited"):
        if not parts.library.content(state, before.current.hash).files:
            raise RematchError(
                f"The earlier text of {state.name} was refused by lint, so it was not kept."
            )
        return {"revision": before.current._asdict()}
    if row.event == "approved":
        return {"revoked": row.data["hash"]}
    if row.event == "pinned":
        return {"pinned": before.pinned}
    if row.event == "moved":
        return {
            "branch": before.branch,
            "name": parts.library.free_name(before.branch, before.name),
        }
    if row.event == "retire":
        return {"standing": before.standing, "approvals": before.approvals}
    # The votes that retired it would do so again at once, so it starts with fresh counters.
    if row.event == "fail":
        return {"standing": "provisional", "recount": True}
    return {"standing": before.standing}
