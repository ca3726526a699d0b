"""`forget`, in every lake that this machine has written to, and in the index."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from rematch_core.api import App, Json, RematchError, Run, Schema, pseudonym
from rematch_plugins.sharing.lake import rows
from rematch_plugins.sharing.lake.files import Folder, as_text, own_lake, pack
from rematch_plugins.sharing.lake.index import Index, branch_forms, erased_entries, index_path
from rematch_plugins.sharing.lake.tables import (
    ERASED,
    EVENTS,
    FORGOTTEN,
    JOURNAL,
    OF_SESSIONS,
    SESSIONS,
)
from rematch_plugins.sharing.lake.writer import Writer
from rematch_plugins.sharing.outbound import Outbound

_SCHEMA = Schema("lake", [["CREATE TABLE lakes (path BLOB PRIMARY KEY, words INTEGER)"]])


def remember_lake(app: App, path: Path, *, words: bool) -> None:
    app.store.ensure(_SCHEMA)
    query = (
        "INSERT INTO lakes VALUES (?, ?) ON CONFLICT (path) DO UPDATE "
        "SET words = max(words, excluded.words)"
    )
    app.store.execute(query, os.fsencode(path.resolve()), words)


def scrub_lake(app: App, folder: Folder) -> list[Json]:
    """Replace each of this machine's files that holds a forgotten session with one that does not.

    Returns a tombstone for each session that it found. Tombstones are written afterwards, so they
    show what is done.
    """
    machine = app.journal.machine
    folder.remove_scraps(machine)
    _blank_names(folder, machine, erased_entries(app))
    tombstones = app.sessions.tombstones
    doomed = set(map(pseudonym, tombstones.names))
    # A tombstone that a profile brought names a branch or a thread, and not this machine's sessions
    # in it.
    branches = {
        form: at for branch, at in tombstones.branches.items() for form in branch_forms(branch)
    }
    found = set()
    listed: dict[int, set[str]] = defaultdict(set)
    if doomed or branches:
        for file in folder.files(SESSIONS, machine):
            for row in file.rows():
                named = row["session"] in doomed or row["thread"] in doomed
                if named or row["started"] <= branches.get(row["branch"], -1):
                    found.add(row["session"])
                if row["events_batch"] == file.batch:
                    listed[file.batch].add(row["session"])
    doomed -= {row["session"] for file in folder.files(FORGOTTEN, machine) for row in file.rows()}
    doomed |= found
    # A batch's sessions are written after its events and erased after them, so they tell what the
    # events hold. A batch that has none, after a kill, is read.
    clear = {batch for batch, sessions in listed.items() if sessions.isdisjoint(doomed)}
    if doomed:
        for file in [file for table in OF_SESSIONS for file in folder.files(table, machine)]:
            if file.table is EVENTS and file.batch in clear:
                continue
            if any(row.get("session") in doomed for row in file.rows(check=False)):
                kept = (row for row in file.rows(check=False) if row.get("session") not in doomed)
                folder.write(file.table, pack(machine, file.batch, kept))
                file.path.unlink()
    return [{"session": session} for session in sorted(found)]


def _blank_names(folder: Folder, machine: str, erased: set[str]) -> None:
    """As the journal does, since a name is often the user's own words."""

    def blank(row: Json) -> Json:
        if row["entry"] not in erased:
            return row
        data = json.loads(row["data"])
        return row | {
            "name": ERASED,
            "data": as_text(data | {"name": ERASED} if "name" in data else data),
        }

    if not erased:
        return
    for file in folder.files(JOURNAL, machine):
        if any(row["entry"] in erased and row["name"] != ERASED for row in file.rows()):
            folder.write(JOURNAL, pack(machine, file.batch, map(blank, file.rows())))
            file.path.unlink()


def forget_everywhere(app: App, run: Run) -> None:
    app.store.ensure(_SCHEMA)
    for stored, words in app.store.execute("SELECT path, words FROM lakes").fetchall():
        path = Path(os.fsdecode(stored))
        failure = (
            f"The lake in {path} may still hold what was forgotten, "
            "until `rematch lake export --to` reaches it"
        )
        with app.warning_on_failure(failure):
            folder = Folder(path)
            if folder.tables.is_dir():
                _tell_readers(app, folder, scrub_lake(app, folder))
            elif words and path != own_lake(app):
                raise RematchError("it is not there now.")
    if index_path(app).exists():
        with Index(app) as index:
            index.catch_up()


def _tell_readers(app: App, folder: Folder, scrubbed: list[Json]) -> None:
    """Machines that have imported this lake erase their copy when they import these rows."""
    outbound = None
    with suppress(RematchError):  # nothing leaves a work machine, a tombstone included
        outbound = Outbound(app)
    if outbound:
        writer = Writer(folder, app.journal.machine)
        concerned = {"", *erased_entries(app)}
        decisions = (row for row in app.journal.besides_votes() if row.entry in concerned)
        tables = rows.journal(decisions, outbound)
        writer.add_new(JOURNAL, (row for row in tables[JOURNAL.name] if row["status"] == ERASED))
        writer.add_new(FORGOTTEN, [*scrubbed, *tables[FORGOTTEN.name]])
