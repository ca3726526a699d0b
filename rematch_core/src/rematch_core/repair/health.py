"""Whether the database is sound, and whether what is derived from the journal and the
traces agrees with them.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from glob import glob

from filelock import Timeout

from rematch_core.app import App
from rematch_core.base.errors import REPAIR, NewerFormat
from rematch_core.base.output import one_line, plural
from rematch_core.base.root import Root
from rematch_core.contracts.harness import Check
from rematch_core.entries.entry import SKILL
from rematch_core.repair.indexes import entries_agree, votes_agree
from rematch_core.session.snapshot import Snapshot
from rematch_core.session.wake import worker_lock
from rematch_core.store.database import BUSY_SECONDS, CACHE, is_damage

#: The folder under the root where a repair sets things aside.
SET_ASIDE = "damaged"


def check_state(app: App) -> Iterator[Check]:
    """Look for damage in the root. It changes nothing.

    SQLite starts on its file at once, so what you do before taking the checks costs no time.
    """
    pool = ThreadPoolExecutor(1)
    damage = pool.submit(database_damage, app.root)
    pool.shutdown(wait=False)
    return _checks(app, damage.result)


def _checks(app: App, find_damage: Callable[[], str]) -> Iterator[Check]:
    root = app.root
    if not (root.database.exists() or root.library.exists() or root.traces.exists()):
        yield Check("database", "ok", "Nothing is stored yet.")
    elif damage := find_damage():
        yield Check("database", "problem", f"{root.database} is damaged: {damage}.", REPAIR)
    else:
        yield Check(
            "database",
            "ok",
            f"The journal has {plural(app.journal.head, 'row')}, and its file is sound.",
        )
        try:
            with worker_lock(root).acquire(blocking=False):
                found = [("indexes", _index_faults(app)), ("snapshot", _snapshot_faults(app))]
                problems = [
                    Check(name, "problem", text, REPAIR) for name, texts in found for text in texts
                ]
            yield from problems or [
                Check("indexes", "ok", "The indexes and the snapshot are up to date.")
            ]
        except Timeout:
            yield Check(
                "indexes",
                "note",
                "rematch is at work in the background, so its indexes were not checked.",
            )
    if (aside := root.path / SET_ASIDE).exists():
        text = f"A repair set files aside in {aside}. The next `rematch forget` deletes them."
        yield Check("database", "note", text, "Delete that folder once you have what you need.")


def database_damage(root: Root) -> str:
    """Empty if the file is sound."""
    if not root.database.exists() or not root.database.stat().st_size:
        return "it is missing or empty" if root.library.exists() or root.traces.exists() else ""
    try:
        with closing(sqlite3.connect(root.database, timeout=BUSY_SECONDS)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.execute(CACHE)
            verdict: str = database.execute("PRAGMA integrity_check(1)").fetchone()[0]
            if verdict != "ok":
                return one_line(verdict.rpartition("\n")[2], 100)
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'journal'").fetchone():
                garbled = database.execute(
                    "SELECT count(*) FROM journal WHERE NOT json_valid(data)"
                ).fetchone()[0]
                return f"{plural(garbled, 'row')} of the journal cannot be read" if garbled else ""
    except UnicodeDecodeError:
        return "its list of tables cannot be read"
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return str(error)
    return ""


def read_snapshot(root: Root) -> Snapshot | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return Snapshot.read(root)
    return None


def traced_sessions(root: Root) -> set[str]:
    # Not `Path.glob`, which takes three times as long.
    parts = glob("*/*/*.jsonl", root_dir=root.traces, include_hidden=True)
    return {os.path.dirname(part).replace(os.sep, "/") for part in parts}


def _index_faults(app: App) -> Iterator[str]:
    with app.store.transaction():
        entries_are_right = entries_agree(app)
        votes_are_right = votes_agree(app)
    if not entries_are_right:
        yield "The index of entries does not agree with the journal."
    elif strays := app.library.strays():
        yield (
            f"The journal knows nothing of {plural(len(strays), 'folder')} in the library, "
            f"such as {strays[0]}."
        )
    if damaged := app.library.damaged():
        state, fault = damaged[0]
        count = plural(len(damaged), "entry", "entries")
        yield f"The library lacks the files of {count}: {app.library.path(state)} {fault}."
    if not votes_are_right:
        yield "The index of votes does not agree with the journal."
    indexed = {key for (key,) in app.store.execute("SELECT session FROM sessions")}
    queued = {marker.name.replace(".", "/") for marker in app.root.queue.glob("*")}
    if differing := (traced_sessions(app.root) ^ indexed) - queued:
        yield f"The index of sessions and the traces differ by {plural(len(differing), 'session')}."


def _snapshot_faults(app: App) -> Iterator[str]:
    root = app.root
    try:
        snapshot = read_snapshot(root)
    except NewerFormat as error:
        yield str(error)
        return
    if snapshot is None:
        if root.snapshot.exists() or app.journal.head:
            yield (
                f"{root.snapshot}, which sessions read, "
                f"is {'damaged' if root.snapshot.exists() else 'missing'}."
            )
    elif snapshot.journal != app.journal.head:
        yield "The snapshot that sessions read does not agree with the journal."
    elif gone := [
        e.name for e in snapshot.entries if e.folder and not (e.skill_folder(root) / SKILL).exists()
    ]:
        yield (
            f"Agents cannot open {plural(len(gone), 'offered skill')}, such as {gone[0]}: "
            "the files are gone."
        )
