"""Rebuilding everything that is derived, and recovering from a damaged database."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from rematch_core.app import App
from rematch_core.base.errors import RematchError
from rematch_core.base.output import plural
from rematch_core.base.root import Root
from rematch_core.entries.entry import Entry
from rematch_core.entries.origin import Reason
from rematch_core.entries.state import ACTIVE, EntryState, Row
from rematch_core.gate.examine import examine
from rematch_core.phases import Progress, exclusive, no_progress, run_setup
from rematch_core.repair.health import (
    SET_ASIDE,
    database_damage,
    read_snapshot,
    traced_sessions,
)
from rematch_core.repair.salvage import Salvage, salvage
from rematch_core.session.snapshot import REVISION_LENGTH, Snapshot
from rematch_core.traces.summary import summarise

_DERIVED = {"entries", "votes", "counters", "sessions", "folders", "bookmarks", "machine"}
_RESTORED = {"journal", "contents", "reports"}


def repair(app: App, progress: Progress = no_progress) -> list[str]:
    """Returns what was done and what was lost. `app` must not have opened its database yet."""
    _ = app.policy  # nothing could be published without it
    aside = app.root.path / SET_ASIDE / time.strftime("%Y%m%d-%H%M%S")
    lines: list[str] = []
    with exclusive(app):
        before = read_snapshot(app.root)
        salvaged = _replace_database(app.root, aside, lines) if database_damage(app.root) else None
        with app.store.transaction():
            # Also true of a database that was deleted, or put back from a backup, and has been used
            # since.
            behind = bool(before and before.journal > app.journal.head)
            lost = _lost_decisions(app, before, salvaged) if salvaged or behind else ""
            app.journal.rebuild()
            app.store.execute("DELETE FROM counters")
            if salvaged or behind:
                for state in app.library.entries():
                    # The folder may be newer than what is left of the journal, so it is read and
                    # never overwritten.
                    if app.library.path(state).exists():
                        app.library.note_folder(state, "unread")
            if lost:
                _mark_loss(app, before)
        sessions = _index_sessions(app, progress)
        for folder in app.library.strays():
            (aside / "library" / folder.parent.name).mkdir(parents=True, exist_ok=True)
            folder.rename(aside / "library" / folder.parent.name / folder.name)
        if salvaged:
            for state in app.library.entries():
                lines += _restore_revisions(app, state)
        lines += _restore_folders(app, aside / "incomplete")
        app.gate.refresh()
        if lost:
            lines += [lost, *_withdraw_doubtful(app, before)]
        run_setup(app)
        lines += _stage_again(app, aside / "library")
        for folder in (app.root.offered, app.root.prepared):
            shutil.rmtree(folder, ignore_errors=True)
        app.publish()
    entries = plural(len(app.library.entries()), "entry", "entries")
    return [
        *lines,
        f"Rebuilt the indexes, the snapshot and the offered folders: {entries}, {sessions}.",
    ]


def _replace_database(root: Root, aside: Path, lines: list[str]) -> Salvage | None:
    """The damaged file is copied away first, so a kill at any moment leaves one that a
    repair can start from.
    """
    files = [path for path in root.path.glob(f"{root.database.name}*") if path.stat().st_size]
    if root.database not in files:
        lines.append(f"{root.database} was missing or empty, so there was nothing to salvage.")
        return Salvage()
    aside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.run) as scratch:
        for path in files:
            shutil.copy(path, aside)
            shutil.copy(path, scratch)  # SQLite writes to a file that it opens with a log beside it
        new = Root(Path(scratch, "new"))
        result = salvage(Path(scratch, root.database.name), new)
        for path in set(files) - {root.database}:
            path.unlink(missing_ok=True)
        new.database.replace(root.database)
    lines.append(f"The damaged database is set aside in {aside}.")
    if not result.opened:
        lines.append(
            "SQLite could read nothing of it. "
            "Lost: what reflection found, and the record of model calls."
        )
    elif others := sorted(result.damaged - _DERIVED - _RESTORED):
        lines.append(
            f"Lost: some rows of {', '.join(others)}. "
            "What `rematch learn` needs of them, it works out again."
        )
    else:
        lines.append("Everything that SQLite could read was copied into a new one.")
    return result


def _lost_decisions(app: App, before: Snapshot | None, salvaged: Salvage | None) -> str:
    """Rows are numbered without gaps, and the snapshot knows the last number."""
    if salvaged and salvaged.damaged - _DERIVED - _RESTORED:
        app.store.execute("DELETE FROM progress")
    kept = app.store.value("SELECT count(*) FROM journal")
    total = max(app.journal.head, before.journal if before else 0)
    unknown = before is None and salvaged and (not salvaged.opened or "journal" in salvaged.damaged)
    if total == kept and not unknown:
        return ""
    amount = "an unknown number of" if unknown else f"{total - kept:,} of"
    text = (
        f"Lost: {amount} the journal's {'' if unknown else f'{total:,} '}rows (decisions, "
        "approvals and votes)."
    )
    if before is None:
        text += " If you had rematch forget anything, do so again."
    return text


def _mark_loss(app: App, before: Snapshot | None) -> None:
    """The new row comes after every number that was ever used, since steps remember how
    far they have read.
    """
    read = app.store.value("SELECT max(seq) FROM bookmarks") or 0
    seq = max(app.journal.head, read, before.journal if before else 0) + 1
    now = time.time()
    origin = {"id": os.urandom(16).hex(), "machine": app.journal.machine, "at": now, "clock": now}
    app.store.put(
        "journal",
        seq=seq,
        entry="",
        event="salvaged",
        actor="user",
        cause="rows lost",
        data="{}",
        **origin,
    )
    if before:
        _restore_tombstones(app, before)


def _restore_tombstones(app: App, before: Snapshot) -> None:
    kept = app.sessions.tombstones
    if names := sorted(set(before.forgotten) - kept.names):
        app.journal.append("", "forgot", "user", "forgotten", {"names": names, "branch": ""})
    for branch, at in before.forgotten_branches.items():
        if at > kept.branches.get(branch, 0):
            # With its old date, or it would also cover the work that was done there since.
            data = {"names": [], "branch": branch}
            row_id = os.urandom(16).hex()
            row = Row(
                0, at, "", "forgot", "user", "forgotten", data, at, row_id, app.journal.machine
            )
            app.journal.join([row])


def _index_sessions(app: App, progress: Progress) -> str:
    keys = traced_sessions(app.root)
    for (key,) in app.store.execute("SELECT session FROM sessions").fetchall():
        if key not in keys:
            app.sessions.erase(key)
    with progress("Indexing", len(keys)) as advance:
        for key in sorted(keys):
            with app.warning_on_failure(f"Could not read the trace of {key}"):
                app.sessions.save(summarise(app.traces, key))
            advance(1)
    return plural(app.sessions.totals()["sessions"], "session")


def _restore_revisions(app: App, state: EntryState) -> Iterator[str]:
    """Store again what the entry needs.

    A revision can be had back only if it is the one in the folder.
    """
    library = app.library
    folder = Entry(state.name, {})
    gone = set()
    with suppress(RematchError, OSError):
        folder = Entry.read(library.path(state))
    fallback = state.fallback.revision if state.fallback else ""
    for revision in {state.current.hash, state.last_good, fallback} - {""}:
        stored = library.content(state, revision)
        reported = app.store.value(
            "SELECT 1 FROM reports WHERE entry = ? AND revision = ?", state.id, revision
        )
        if stored.revision == revision and reported:
            continue
        content = stored if stored.revision == revision else folder
        _, report = examine(
            app,
            content,
            state.branch,
            state.evidence,
            quoted=state.current.quoted,
            replaces=state.id,
        )
        with app.store.transaction():
            library.discard(state.id, revision)
            if content.revision == revision:
                library.save(state.id, content, report)
            else:
                # The counters still ask for a report of it.
                app.store.put(
                    "reports", entry=state.id, revision=revision, report=json.dumps(asdict(report))
                )
                library.note_folder(state, "unread")
                gone.add(revision)
    if fallback in gone and state.allows("retire", "user"):
        app.gate.change(state.id, "retire", "user", Reason.TEXT_LOST)
        if state.standing in ACTIVE:
            app.gate.change(state.id, "revive", "user", Reason.TEXT_LOST)
    if gone:
        yield f"Lost: a stored version of {state.name}. What its folder holds takes its place."


def _restore_folders(app: App, aside: Path) -> Iterator[str]:
    """What is left of a folder is set aside first, since it may hold the user's own files."""
    for state, _ in app.library.damaged():
        folder = app.library.path(state)
        if not app.library.content(state).files:
            continue
        if os.path.lexists(folder):
            (aside / state.branch).mkdir(parents=True, exist_ok=True)
            shutil.move(folder, aside / state.branch / state.name)
        app.gate.restore_folder(state.id)
        yield f"Wrote {folder} again."


def _withdraw_doubtful(app: App, before: Snapshot | None) -> Iterator[str]:
    """A lost row may have been a decline or a disable, so nothing goes live that is not
    known to have been.
    """
    was_live = {(entry.id, entry.revision) for entry in before.entries} if before else set()
    doubtful = [
        s
        for s in app.library.entries()
        if s.live and (s.id, s.live.revision[:REVISION_LENGTH]) not in was_live
    ]
    for state in doubtful:
        app.gate.change(state.id, "disable", "user", Reason.DECISIONS_LOST)
    if doubtful:
        names = ", ".join(state.name for state in doubtful)
        yield (
            f"Disabled, in case you had withdrawn them: {names}. "
            "`rematch library enable NAME` brings one back."
        )


def _stage_again(app: App, library: Path) -> Iterator[str]:
    """With no evidence left, each waits for approval."""
    known = {(state.branch, state.current.hash): state.name for state in app.library.entries()}
    names = []
    for folder in sorted(library.glob("*/*")):
        branch = folder.parent.name
        with app.warning_on_failure(f"{folder} was not put back into the library"):
            entry = Entry.read(folder)
            # Setup has staged its own entries again, perhaps with a number after the name.
            if not known.get((branch, entry.revision), "").startswith(folder.name):
                evidence = app.sessions.record_request(
                    f"recovered {folder.name}", branch, human=False
                )
                names.append(app.gate.stage(entry, branch, "repair", [evidence], hold=True).name)
    if names:
        yield f"Recovered from their folders, without evidence or counters: {', '.join(names)}."
        yield "They wait for your approval in `rematch review`."
