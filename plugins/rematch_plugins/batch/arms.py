"""The versions of the library that a run compares.

Rollouts are offered entries in the words that sessions are.
"""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rematch_core.api import (
    SPEC,
    App,
    Entry,
    Offered,
    Project,
    Root,
    Snapshot,
    choose,
    offer_text,
    plain,
    write_folder,
)
from rematch_plugins.batch.tasks import SavedTask


@dataclass(frozen=True)
class Arm:
    label: str
    #: The same for two arms exactly if one's rollouts can stand for the other's.
    key: str
    entries: list[Offered]
    files: Mapping[str, Mapping[str, bytes]]

    def offers(self, entry_id: str) -> bool:
        return any(entry.id == entry_id for entry in self.entries)

    def write(self, folder: Path) -> str:
        """Put the entries where a rollout can open them, and return the offer."""
        root = Root(folder)
        for entry in self.entries:
            if entry.folder:
                write_folder(entry.skill_folder(root), self.files[entry.id], executable=True)
        return offer_text(root, self.entries, ())


class Arms:
    def __init__(self, app: App, task: SavedTask, checkout: Path) -> None:
        """`checkout` holds the task's commit, which decides what `repo_has`."""
        app.gate.refresh()
        app.publish()
        self._root = app.root
        self._options = task.options
        self.checkout = checkout
        self._project = Project(str(checkout), (task.branch,))
        self._snapshot = Snapshot.read(app.root)
        self._snapshot.harnesses.setdefault(task.options.harness, {"capabilities": []})
        self._files = {
            entry.id: Entry.read(entry.skill_folder(app.root)).files
            for entry in self._choose(
                [entry for entry in self._snapshot.entries if entry.folder], budget=False
            )
        }

    def library(self, label: str, without: Collection[str] = ()) -> Arm:
        return self._arm(
            label, [entry for entry in self._snapshot.entries if entry.id not in without]
        )

    def with_candidate(self, entry: Entry) -> Arm:
        """The candidate's id is `candidate_id(entry)`."""
        name = candidate_id(entry)
        when = plain(entry.spec.when)
        added = Offered(
            name, entry.name, self._project.branch, "provisional", name, when, entry.always_on
        )
        added.description = entry.description
        added.folder = f"{name}/{entry.name}"
        self._files[name] = {path: body for path, body in entry.files.items() if path != SPEC}
        return self._arm(entry.name, [*self._snapshot.entries, added])

    def _arm(self, label: str, entries: list[Offered]) -> Arm:
        chosen = self._choose([e for e in entries if e.folder or e.fragment])
        options = self._options
        identity = [
            options.harness,
            options.provider,
            options.model,
            *((e.revision, e.folder) for e in chosen),
        ]
        return Arm(
            label, hashlib.sha256(ascii(identity).encode()).hexdigest()[:16], chosen, self._files
        )

    def _choose(self, entries: list[Offered], *, budget: bool = True) -> list[Offered]:
        if not budget:
            entries = [replace(entry, always_on=0) for entry in entries]
        snapshot = replace(self._snapshot, entries=entries)
        return choose(
            self._root, snapshot, self._project, self._options.harness, self._options.model, {}
        )


def candidate_id(entry: Entry) -> str:
    return entry.revision[:12]
