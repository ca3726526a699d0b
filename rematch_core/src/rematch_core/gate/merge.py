"""The gate's work on other machines' rows: examine their content here, join them, and mend what
then collides.
"""

import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from rematch_core.base.errors import RematchError
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.entry import NAME_LIMIT, Entry
from rematch_core.entries.origin import Reason
from rematch_core.entries.state import EntryState, Evidence, Revision, Row
from rematch_core.gate.arrivals import Arrival, check_portable
from rematch_core.gate.examine import examine
from rematch_core.parts import Parts
from rematch_core.store.restarts import note_restarts

Contents = Mapping[tuple[str, str], Entry]


def merge(
    parts: Parts, arrivals: Sequence[Arrival], contents: Contents, advance: Callable[[int], None]
) -> None:
    """Call it in a transaction, with every folder settled.

    Folders are written afterwards, from the journal.
    """
    before = {state.id: state for state in parts.library.entries()}
    new = {
        a.id: a
        for a in arrivals
        if not parts.store.value("SELECT 1 FROM journal WHERE id = ?", a.id)
    }
    rows: list[Row] = []
    for entry_id, group in groupby(
        sorted(new.values(), key=attrgetter("entry", "clock", "id")), attrgetter("entry")
    ):
        rows += _localise(parts, list(group), before.get(entry_id), contents)
        advance(1)
    parts.journal.join(rows)
    note_restarts(parts.journal, rows)
    _erase_forgotten(parts)
    _name_apart(parts)
    for state in parts.library.entries():
        # What was approved here for one branch was not approved for another.
        if state.approvals and state.branch != before[state.id].branch:
            parts.journal.append(
                state.id, "unapproved", "rematch", "another machine moved it", {"approvals": []}
            )
    _make_way(parts, before)


def _localise(
    parts: Parts, arrivals: list[Arrival], state: EntryState | None, contents: Contents
) -> list[Row]:
    """One entry's new rows, with this machine's facts in place of the sender's."""
    entry_id = arrivals[0].entry
    events = [arrival.event for arrival in arrivals]
    if not entry_id:
        # A tombstone from a clock that is ahead must not cover the sessions that are yet to be run
        # here.
        return [_row(arrival)._replace(at=min(arrival.at, time.time())) for arrival in arrivals]
    if "erased" in events or any(parts.journal.rows(entry_id, "erased")):
        return [_row(arrival) for arrival in arrivals]
    if events.count("staged") != (state is None) or (state is None and events[0] != "staged"):
        raise RematchError(
            f"The history of entry {entry_id} does not begin with exactly one `staged` row."
        )
    rows = [_row(arrival) for arrival in arrivals]
    name, branch = (
        (state.name, state.branch) if state else (rows[0].data["name"], rows[0].data["branch"])
    )
    for row in rows:
        data = row.data
        # No evidence counts as typed here. What was not typed there either is noted in the row.
        if untyped := [one["record"] for one in data.get("evidence", ()) if not one.get("human")]:
            data["untyped"] = untyped
        if row.event == "staged" and not data.get("evidence"):
            data["evidence"] = [
                Evidence(pseudonym(row.machine), pseudonym(row.id), at=row.at)._asdict()
            ]
        for item in data.get("evidence", ()):
            item["human"] = False
        if "revision" in data:
            revision = _examined(parts, entry_id, data["revision"]["hash"], name, branch, contents)
            data["revision"] = revision._replace(quoted=data["revision"]["quoted"])._asdict()
    return rows


def _row(arrival: Arrival) -> Row:
    data = arrival.data.model_dump(exclude_unset=True)
    return Row(
        0,
        **{field: getattr(arrival, field) for field in Row._fields if field not in ("seq", "data")},
        data=data,
    )


def _examined(
    parts: Parts, entry_id: str, wanted: str, name: str, branch: str, contents: Contents
) -> Revision:
    if parts.store.value(
        "SELECT 1 FROM reports WHERE entry = ? AND revision = ?", entry_id, wanted
    ):
        known = parts.journal.select(
            "entry = ? AND json_extract(data, '$.revision.hash') = ?", entry_id, wanted
        )
        for row in reversed(list(known)):
            return Revision(**row.data["revision"])
    found = contents.get((entry_id, wanted))
    if found is None or found.revision != wanted:
        raise RematchError(
            f"The text of {name} (entry {entry_id}, revision {wanted[:12]}) is missing."
        )
    check_portable(found)
    entry = Entry(name, found.files)
    revision, report = examine(parts, entry, branch, [], quoted=False, alone=True)
    parts.library.save(entry_id, entry, report)
    return revision


def _erase_forgotten(parts: Parts) -> None:
    """The machine that forgot has erased the entries that it knew of.

    These are the ones that it did not.
    """
    tombstones = list(parts.journal.rows("", "forgot"))
    gone = {pseudonym(name) for row in tombstones for name in row.data["names"]}
    branches = {row.data["branch"]: row.clock for row in tombstones}
    placed = (
        "SELECT max(clock) FROM journal WHERE entry = ? "
        "AND json_extract(data, '$.branch') IS NOT NULL"
    )
    if tombstones:
        for state in parts.library.entries():
            by_branch = (
                state.branch in branches
                and parts.store.value(placed, state.id) < branches[state.branch]
            )
            if by_branch or state.rests_only_on(gone):
                parts.journal.append(state.id, "erased", "user", "forgotten", {})


def _name_apart(parts: Parts) -> None:
    """The older entry keeps a name that two have.

    Every machine that sees the clash gives the other the same one.
    """
    taken = set()
    for state in sorted(parts.library.entries(), key=attrgetter("created", "id")):
        if (state.branch, state.name) in taken:
            name = parts.library.free_name(
                state.branch, f"{state.name[: NAME_LIMIT - 7]}-{state.id[:6]}"
            )
            parts.journal.append(state.id, "renamed", "rematch", Reason.NAME_TAKEN, {"name": name})
        taken.add((state.branch, state.name))


def _make_way(parts: Parts, before: Mapping[str, EntryState]) -> None:
    """Arrange for the next check-out to lose nothing, in whatever order it takes the entries."""
    library = parts.library
    after = {state.id: state for state in library.entries()}
    owned = set(map(library.path, before.values()))
    wanted = set(map(library.path, after.values()))
    for state in after.values():
        old = before.get(state.id, state)
        folder = library.path(state)
        placed = state.id not in before or library.path(old) != folder
        # The journal has no copy of a stray folder, nor of one that could not be read as an entry.
        if placed and folder not in owned and folder.exists():
            _set_aside(parts, state)
            # a check-out would leave its files beside the entry's
            shutil.rmtree(folder, ignore_errors=True)
        if (placed or old.current.hash != state.current.hash) and not library.content(old).files:
            _set_aside(parts, old)
        # A folder is renamed only between two places that no other entry has a part in. Otherwise
        # it is written anew.
        if placed and (folder.exists() or library.path(old) in wanted - {folder}):
            parts.store.execute("DELETE FROM folders WHERE entry = ?", state.id)
            if library.path(old) not in wanted:
                parts.store.put("vacated", path=f"{old.branch}/{old.name}")
        elif old.standing == "retired" != state.standing and not library.path(old).exists():
            library.restore_folder(state)
    for entry_id in before.keys() - after.keys():
        parts.store.put("vacated", path=f"{before[entry_id].branch}/{before[entry_id].name}")


def remove_vacated(parts: Parts) -> None:
    """Folders go only once the rows are committed: a merge that fails must leave them."""
    with parts.store.transaction():
        unused = (
            "SELECT path FROM vacated WHERE path NOT IN (SELECT branch || '/' || name FROM entries)"
        )
        for (path,) in parts.store.execute(unused).fetchall():
            if (parts.root.library / path).exists():
                shutil.rmtree(parts.root.library / path)
        parts.store.execute("DELETE FROM vacated")


def _set_aside(parts: Parts, state: EntryState) -> None:
    folder = parts.library.path(state)
    if folder.is_dir():
        copy = folder.with_name(f"{state.name}.set-aside-{time.time_ns()}")
        shutil.copytree(folder, copy, symlinks=True)
        parts.warn(
            f"{folder} was in the way of an entry from another machine. "
            f"What it held is now in {copy}."
        )
