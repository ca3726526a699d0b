"""Reading the library, and keeping its folders in step with the journal.

Nothing here changes a status.
"""

import json
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self, TypeVar

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json, fingerprint, scratch_beside, write_atomic
from rematch_core.base.project import SHARED, repository_name
from rematch_core.base.root import Root
from rematch_core.entries.entry import LITTER, Entry, is_part, slug
from rematch_core.entries.folders import NoEditError, read_edit
from rematch_core.entries.lint import Finding
from rematch_core.entries.state import ACTIVE, EntryState
from rematch_core.store.database import Store
from rematch_core.store.journal import Journal

T = TypeVar("T")


@dataclass
class Report:
    """The lint report and receipt of one revision, with what was read from it."""

    findings: list[Finding]
    receipt: list[str] = field(default_factory=list)
    description: str = ""
    when: Json = field(default_factory=dict)
    mistake: Json = field(default_factory=dict)
    #: The compiled hook: `mode`, `settings` and `condition`.
    hook: Json = field(default_factory=dict)
    enforces: str = ""
    transfer: bool = False
    ext: Json = field(default_factory=dict)
    omission: Json = field(default_factory=dict)
    written: Json = field(default_factory=dict)
    #: The folder says more than the trigger line. None in a report from before this was noted.
    says_more: bool | None = None

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls([Finding(**finding) for finding in data.pop("findings")], **data)


def write_folder(
    folder: Path,
    files: Mapping[str, bytes],
    *,
    executable: bool,
    owned: Callable[[str], bool] = lambda path: True,
) -> None:
    """Make `folder` hold exactly `files`, besides litter and what is not `owned`.

    A new folder appears whole or not at all.
    """
    target = folder if folder.exists() else scratch_beside(folder)
    target.mkdir(parents=True, exist_ok=True)
    for path in [path for path in target.rglob("*") if path.is_symlink() or not path.is_dir()]:
        relative = path.relative_to(target)
        if not owned(relative.as_posix()):
            continue
        if (path.is_symlink() or relative.as_posix() not in files) and not any(
            map(LITTER.fullmatch, relative.parts)
        ):
            path.unlink()
    for name, body in files.items():
        write_atomic(
            target / name, body, 0o755 if executable and name.startswith("scripts/") else 0o644
        )
    if target != folder:
        target.rename(folder)


def meant_by(
    text: str, entries: Sequence[T], names: Callable[[T], tuple[str, str, str]]
) -> list[T]:
    """The entries that a user may mean by `text`. `names` gives an entry's id, branch and name.

    A whole id, name or `branch/name` wins over the start of an id or name.
    """
    whole = []
    started = []
    for entry in entries:
        entry_id, branch, name = names(entry)
        if text in (entry_id, name, f"{branch}/{name}", f"{repository_name(branch)}/{name}"):
            whole.append(entry)
        elif text and (entry_id.startswith(text) or name.startswith(text)):
            started.append(entry)
    return whole or started


class Library:
    """Reads entries, their revisions and their folders. Only the gate changes one."""

    def __init__(self, root: Root, store: Store, journal: Journal) -> None:
        self._root = root
        self._store = store
        self._journal = journal
        #: By id: an entry's state as it was last stored, and as it was read.
        self._states: dict[str, tuple[str, EntryState]] = {}

    def entries(self, *branches: str) -> list[EntryState]:
        """Every entry, or those of the given branches. Callers share the states, to read."""
        where = f"WHERE branch IN ({', '.join('?' * len(branches))})" if branches else ""
        rows = self._store.execute(
            f"SELECT entry, state FROM entries {where} ORDER BY branch, name", *branches
        )
        return [self._decoded(entry, stored) for entry, stored in rows]

    def _decoded(self, entry: str, stored: str) -> EntryState:
        """A pass asks for the entries many times, and few of them change meanwhile."""
        if entry not in self._states or self._states[entry][0] != stored:
            self._states[entry] = stored, EntryState.from_json(json.loads(stored))
        return self._states[entry][1]

    def get(self, entry_id: str) -> EntryState:
        if state := self._journal.state(entry_id):
            return state
        raise RematchError(f"There is no entry {entry_id!r}. See `rematch library ls`.")

    def find(self, text: str) -> EntryState:
        """The entry that the user means by an id, a name, `branch/name`, or the start
        of an id or name.
        """
        found = meant_by(text, self.entries(), lambda state: (state.id, state.branch, state.name))
        in_use = [state for state in found if state.status != "retired"]
        if len(in_use or found) == 1:
            return (in_use or found)[0]
        if not found:
            raise RematchError(f"No entry is named {text!r}. See `rematch library ls`.")
        choices = "".join(
            f"\n  {state.id}  {repository_name(state.branch)}/{state.name} ({state.status})"
            for state in found[:20]
        )
        raise RematchError(f"{text!r} could be several entries. Give one's id:{choices}")

    def branches(self) -> list[str]:
        rows = self._store.execute(
            "SELECT branch FROM entries UNION SELECT branch FROM sessions WHERE branch != ''"
        )
        return sorted({SHARED, *(branch for (branch,) in rows)})

    def path(self, state: EntryState) -> Path:
        return self._root.library / state.branch / state.name

    def strays(self) -> list[Path]:
        """Folders in the library that belong to no entry."""
        # A folder that a killed run had yet to move is still known by its old path.
        rows = self._store.execute(
            "SELECT branch || '/' || name FROM entries"
            " UNION SELECT path FROM folders JOIN entries USING (entry)"
        )
        known = {path for (path,) in rows}
        folders = filter(Path.is_dir, self._root.library.glob("[!.]*/[!.]*"))
        return sorted(path for path in folders if f"{path.parent.name}/{path.name}" not in known)

    def content(self, state: EntryState, revision: str = "") -> Entry:
        """A stored revision, by default the current one."""
        query = "SELECT path, body FROM contents WHERE entry = ? AND revision = ?"
        rows = self._store.execute(query, state.id, revision or state.current.hash).fetchall()
        links = tuple(sorted(path for path, body in rows if body is None))
        return Entry(state.name, {path: body for path, body in rows if body is not None}, links)

    def report(self, state: EntryState, revision: str = "") -> Report:
        query = "SELECT report FROM reports WHERE entry = ? AND revision = ?"
        return Report.from_json(
            json.loads(self._store.value(query, state.id, revision or state.current.hash))
        )

    def descriptions(self) -> dict[tuple[str, str], str]:
        """Each stored revision's description, or its hook's condition, by entry and revision."""
        rows = self._store.execute(
            "SELECT entry, revision, json_extract(report, '$.description'),"
            " json_extract(report, '$.hook.condition') FROM reports"
        )
        return {
            (entry, revision): description or condition or ""
            for entry, revision, description, condition in rows
        }

    def labels(self) -> set[str]:
        """Every entry's name, branch and origin."""
        query = "SELECT name, branch, json_extract(state, '$.origin') FROM entries"
        return {label for row in self._store.execute(query) for label in row if label}

    def budget_used(self, branch: str, without: str = "") -> int:
        """Always-on bytes that an entry in `branch` would join.

        For `shared`, those of the fullest branch.
        """
        query = "SELECT branch, sum(always_on) FROM entries WHERE entry != ? GROUP BY branch"
        used: dict[str, int] = dict(self._store.execute(query, without).fetchall())
        shared = used.pop(SHARED, 0)
        return shared + (max(used.values(), default=0) if branch == SHARED else used.get(branch, 0))

    def free_name(self, branch: str, wanted: str) -> str:
        name = base = slug(wanted) or "entry"
        number = 1
        query = "SELECT 1 FROM entries WHERE branch = ? AND name = ?"
        while (
            self._store.value(query, branch, name) or (self._root.library / branch / name).exists()
        ):
            number += 1
            name = f"{base}-{number}"
        return name

    def save(self, entry_id: str, entry: Entry, report: Report) -> None:
        for path, body in [*entry.files.items(), *((link, None) for link in entry.links)]:
            self._store.put(
                "contents", entry=entry_id, revision=entry.revision, path=path, body=body
            )
        self._store.put(
            "reports", entry=entry_id, revision=entry.revision, report=json.dumps(asdict(report))
        )

    def discard(self, entry_id: str, revision: str) -> None:
        for table in ("contents", "reports"):
            self._store.execute(
                f"DELETE FROM {table} WHERE entry = ? AND revision = ?", entry_id, revision
            )

    def folders(self) -> dict[str, tuple[str, str]]:
        """Each entry's revision and fingerprint when the gate last read its folder."""
        rows = self._store.execute("SELECT entry, revision, fingerprint FROM folders")
        return {entry: (revision, seen) for entry, revision, seen in rows}

    def unsettled(self) -> list[EntryState]:
        """Entries whose folder and journal disagree, and those kept out by a fault that
        may have passed.
        """
        folders = self.folders()
        return [
            state
            for state in self.entries()
            if folders.get(state.id)
            != (
                state.current.hash,
                fingerprint(f"{self._root.library}/{state.branch}/{state.name}"),
            )
            or (not state.current.sound and state.standing in ACTIVE)
        ]

    def fingerprint(self, state: EntryState) -> str | None:
        seen: str | None = self._store.value(
            "SELECT fingerprint FROM folders WHERE entry = ?", state.id
        )
        return seen

    def note_folder(self, state: EntryState, seen: str) -> None:
        path = f"{state.branch}/{state.name}"
        self._store.put(
            "folders", entry=state.id, revision=state.current.hash, path=path, fingerprint=seen
        )

    def check_out(self, state: EntryState) -> None:
        """Write what the journal says to the entry's folder.

        The journal goes first, so this also ends a killed run.
        """
        folder = self.path(state)
        known = self._store.execute(
            "SELECT revision, path FROM folders WHERE entry = ?", state.id
        ).fetchone()
        if known and (old := self._root.library / known["path"]) != folder:
            if old.exists() and not folder.exists():
                folder.parent.mkdir(exist_ok=True)
                old.rename(folder)
            self._store.execute(
                "UPDATE folders SET path = ? WHERE entry = ?",
                f"{state.branch}/{state.name}",
                state.id,
            )
        if not known or known["revision"] != state.current.hash:
            ever = {
                path
                for (path,) in self._store.execute(
                    "SELECT path FROM contents WHERE entry = ?", state.id
                )
            }
            write_folder(
                folder,
                self.content(state).files,
                executable=False,
                owned=lambda p: p in ever or is_part(p),
            )
            self.note_folder(state, fingerprint(folder))

    def set_modes(self, state: EntryState) -> bool:
        """Make scripts executable exactly while their present content is approved.

        Returns whether any changed.
        """
        live = state.live
        if live and live.revision == state.current.hash and "scripts" in live.parts:
            mode = 0o755
        else:
            mode = 0o644
        scripts = [self.path(state) / script for script in self.content(state).scripts]
        wrong = [
            path
            for path in scripts
            if os.name == "posix" and os.path.isfile(path) and path.stat().st_mode & 0o777 != mode
        ]
        for path in wrong:
            path.chmod(mode)
        return bool(wrong)

    def edit_on_disk(self, state: EntryState) -> Entry:
        """Raises `NoEditError` if the folder is missing, unreadable or half-copied."""
        return read_edit(self.path(state), self.content(state), state.current)

    def damaged(self) -> list[tuple[EntryState, NoEditError]]:
        """Entries in use whose folders do not hold them."""
        found = []
        for state in self.entries():
            try:
                self.edit_on_disk(state)
            except NoEditError as error:
                if state.status != "retired":
                    found.append((state, error))
            except RematchError:
                continue  # an edit, which the gate refuses
        return found

    def restore_folder(self, state: EntryState) -> None:
        """Have the next check-out write the folder again, if it is gone."""
        if not self.path(state).exists():
            self._store.execute("DELETE FROM folders WHERE entry = ?", state.id)

    def remove_folder(self, state: EntryState) -> None:
        if self.path(state).exists():
            shutil.rmtree(self.path(state))
