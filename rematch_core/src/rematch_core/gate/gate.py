"""The gate: the only code that changes an entry's content or status.

Plugins ask; it checks, then journals.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from rematch_core.base.errors import RematchError
from rematch_core.base.files import Json, fingerprint
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.entry import Entry
from rematch_core.entries.folders import NoEditError
from rematch_core.entries.lint import FORMAT_RULE, Finding, Refused
from rematch_core.entries.origin import Reason
from rematch_core.entries.state import TRANSITIONS, Actor, EntryState, Evidence, Revision
from rematch_core.entries.state import Action as Action
from rematch_core.gate.examine import examine, unreadable, verify
from rematch_core.gate.reworded import refit_folder
from rematch_core.gate.undo import reversal
from rematch_core.parts import Parts
from rematch_core.store.journal import CLEARED
from rematch_core.store.library import Report

if TYPE_CHECKING:
    from rematch_core.gate.arrivals import Arrival


class Gate:
    """The only way to change an entry. It checks the evidence, lints, and writes the journal."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._library = parts.library
        self._warned = False
        # A change that could not be published must not be made, so a broken policy stops things
        # here.
        _ = parts.policy

    def stage(
        self,
        entry: Entry,
        branch: str,
        origin: str,
        evidence: Sequence[Evidence],
        *,
        hold: bool = False,
    ) -> EntryState:
        """Add an entry.

        With findings it raises `Refused`, or with `hold` is stored for the user to fix or waive.
        """
        evidence = verify(self._parts, evidence)
        revision, report = examine(
            self._parts, entry, branch, evidence, quoted=any(item.human for item in evidence)
        )
        if report.findings and not hold:
            raise Refused(entry.name, report.findings)
        entry_id = os.urandom(6).hex()
        with self._parts.store.transaction():
            self._library.save(entry_id, entry, report)
            data = {
                "name": self._library.free_name(branch, entry.name),
                "branch": branch,
                "origin": origin,
            }
            self._write(entry_id, "staged", "rematch", origin, data | _facts(revision, evidence))
        return self._write_out(entry_id)

    def amend(
        self,
        entry_id: str,
        entry: Entry,
        evidence: Sequence[Evidence],
        *,
        actor: Actor = "rematch",
        hold: bool = False,
        cause: str = Reason.AMENDED,
        withdraw: bool = False,
    ) -> EntryState:
        """Give an entry new content.

        What was approved stays live until the new revision is, unless `withdraw` ends it at once.
        """
        evidence = verify(self._parts, evidence)
        with self._changing(entry_id, actor) as state:
            # A quote for the amendment does not vouch for earlier text that had none.
            vouched = actor == "user" or state.current.quoted or state.approved
            quoted = vouched and any(item.human for item in evidence)
            everything = [*state.evidence, *evidence]
            revision, report = examine(
                self._parts, entry, state.branch, everything, quoted=quoted, replaces=state.id
            )
            if report.findings and not hold:
                raise Refused(state.name, report.findings)
            self._library.save(state.id, entry, report)
            data = _facts(revision, _new(state, evidence))
            if withdraw:
                data["withdraws"] = True
            self._write(state.id, "amended", actor, cause, data)
        return self._write_out(entry_id)

    def add_evidence(self, entry_id: str, evidence: Sequence[Evidence]) -> EntryState:
        evidence = verify(self._parts, evidence)
        with self._parts.store.transaction():
            if new := _new(self._library.get(entry_id), evidence):
                self._write(entry_id, "repeated", "rematch", Reason.SAID_AGAIN, _facts(None, new))
        return self._library.get(entry_id)

    def approve(self, entry_id: str, revision: str) -> EntryState:
        """Approve every pending part of the `revision` that the user saw, and waive its
        findings.
        """
        with self._changing(entry_id) as state:
            if state.current.hash != revision:
                raise RematchError(
                    f"{state.name} changed after it was shown. "
                    "Look at it again before you approve it."
                )
            if not state.current.sound:
                raise Refused(state.name, self._library.report(state).findings)
            if not state.pending:
                raise RematchError(f"{state.name} has nothing to approve: it is {state.status}.")
            self._write(state.id, "approved", "user", "+".join(state.pending), {"hash": revision})
        return self._write_out(entry_id)

    def clear(self, entry_id: str, revision: str, shown: str) -> None:
        """Record the user's yes to sending out `revision`, in the form whose hash is `shown`."""
        data = {"hash": revision, "shown": shown}
        self._parts.journal.append(entry_id, CLEARED, "user", "approved for export", data)

    def change(self, entry_id: str, action: Action, actor: Actor, cause: str) -> EntryState:
        with self._changing(entry_id) as state:
            if not state.allows(action, actor):
                status = f"pinned and {state.status}" if state.pinned else state.status
                raise RematchError(f"Cannot {action} {state.name}: it is {status}.")
            if action == "revive":
                self._library.restore_folder(state)
            data = {
                "standing": TRANSITIONS[action][1] or state.earlier,
                "recount": action in ("drift", "revive"),
            }
            self._write(state.id, action, actor, cause, data)
        return self._write_out(entry_id)

    def pin(self, entry_id: str, *, pinned: bool) -> EntryState:
        with self._changing(entry_id) as state:
            if state.pinned != pinned:
                self._write(
                    state.id,
                    "pinned",
                    "user",
                    Reason.PINNED if pinned else Reason.UNPINNED,
                    {"pinned": pinned},
                )
        return self._write_out(entry_id)

    def set_trial(self, entry_id: str, actor: Actor, cause: str, *, running: bool) -> EntryState:
        """Start or end withholding the entry from a random half of its sessions."""
        with self._changing(entry_id) as state:
            self._write(
                state.id, "trial", actor, cause, {"trial": os.urandom(8).hex() if running else ""}
            )
        return self._write_out(entry_id)

    def move(self, entry_id: str, branch: str, actor: Actor, cause: str) -> EntryState:
        with self._changing(entry_id, actor) as state:
            if state.branch != branch:
                name = self._library.free_name(branch, state.name)
                self._write(state.id, "moved", actor, cause, {"branch": branch, "name": name})
        return self._write_out(entry_id)

    def undo(self, entry_id: str) -> EntryState:
        """Reverse the entry's latest change that has not been reversed yet."""
        with self._changing(entry_id) as state:
            cause, data = reversal(self._parts, state)
            self._library.restore_folder(state)
            self._write(state.id, "undone", "user", cause, data)
        return self._write_out(entry_id)

    def erase(self, entry_id: str) -> None:
        """Remove an entry with all of its text. The journal keeps only what became of it."""
        with self._parts.store.transaction():
            self._parts.store.after_commit.pop(entry_id, None)
            self._library.remove_folder(self._library.get(entry_id))
            self._write(entry_id, "erased", "user", Reason.FORGOTTEN, {})

    def receive(
        self,
        arrivals: Sequence["Arrival"],
        contents: Mapping[tuple[str, str], Entry],
        advance: Callable[[int], None],
    ) -> None:
        """Take in rows from the user's other machines, all or none.

        `contents` has their revisions, by entry and hash. The caller has the user's word that the
        source is theirs. `advance` is told of each entry that has been examined.
        """
        from rematch_core.gate.merge import merge, remove_vacated

        with self._parts.store.transaction():
            self.refresh()
            merge(self._parts, arrivals, contents, advance)
        remove_vacated(self._parts)
        self.refresh()

    def restore_folder(self, entry_id: str) -> None:
        """Write the entry's folder again, if it is gone."""
        with self._parts.store.transaction():
            self._library.restore_folder(self._library.get(entry_id))
        self._write_out(entry_id)

    def refresh(self) -> None:
        """Take in edits made on disk, and check again what a missing or crashing plugin
        kept out.
        """
        for state in self._library.unsettled():
            self._settle(state.id)

    @contextmanager
    def _changing(self, entry_id: str, actor: Actor = "user") -> Iterator[EntryState]:
        if entry_id not in self._parts.store.after_commit:
            self._settle(entry_id)
        with self._parts.store.transaction():
            state = self._library.get(entry_id)
            if state.pinned and actor != "user":
                raise RematchError(f"{state.name} is pinned, so rematch leaves it alone.")
            yield state

    def _write_out(self, entry_id: str) -> EntryState:
        """A folder that got ahead of a caller's transaction would pass for the user's
        own edit if that failed.
        """
        with self._parts.store.transaction():
            self._parts.store.after_commit[entry_id] = partial(self._settle, entry_id)
        return self._library.get(entry_id)

    def _settle(self, entry_id: str) -> EntryState:
        """Make the folder and the journal agree: the journal's news is written out, then the
        folder's is read in.
        """
        with self._parts.store.transaction():
            state = self._library.get(entry_id)
            self._library.check_out(state)
            folder = self._library.path(state)
            if self._library.fingerprint(state) != fingerprint(folder) or not state.current.sound:
                state = self._read_folder(state)
            if self._library.set_modes(state):
                state = self._read_folder(state)
        return state

    def _read_folder(self, state: EntryState) -> EntryState:
        folder = self._library.path(state)
        seen = fingerprint(folder)
        try:
            self._take_in(state)
        except NoEditError as error:
            # A deleted folder looks the same as a library that is being moved, copied or synced.
            if (
                seen != self._library.fingerprint(state)
                and state.status != "retired"
                and not self._warned
            ):
                self._warned = True
                self._parts.warn(
                    f"{folder} {error}. Entries stay as they are without their folders: "
                    "`rematch doctor --repair` "
                    f"writes them again, and `rematch library retire {state.name}` "
                    "withdraws this one."
                )
        if seen != self._library.fingerprint(state):
            self._parts.journal.changed = True
        state = self._library.get(state.id)
        self._library.note_folder(state, seen)
        return state

    def _take_in(self, state: EntryState) -> None:
        old = state.current
        try:
            entry = self._library.edit_on_disk(state)
        except RematchError as error:
            entry = Entry(state.name, {})
            revision = unreadable(entry.revision, quoted=old.quoted)
            report = Report([Finding(str(error), waivable=False, rule=FORMAT_RULE)])
        else:
            if entry.revision == old.hash and old.sound:
                return
            revision, report = examine(
                self._parts,
                entry,
                state.branch,
                state.evidence,
                quoted=old.quoted,
                replaces=state.id,
            )
            if refit_folder(self._parts, state, entry, report):
                self._take_in(state)
                return
        if revision != old:
            self._library.save(state.id, entry, report)
            event = "examined" if revision.hash == old.hash else "edited"
            self._write(state.id, event, "user", event, _facts(revision, []))
            # Refused text that the user has since replaced may hold a secret.
            was_accepted = old.hash in (*state.approvals, state.last_good)
            if event == "edited" and old.findings and not was_accepted:
                self._library.discard(state.id, old.hash)

    def _write(self, entry_id: str, event: str, actor: Actor, cause: str, data: Json) -> None:
        if "revision" in data and event not in ("staged", "examined"):
            data = data | {"parent": self._library.get(entry_id).current.hash}
        self._parts.journal.append(entry_id, event, actor, cause, data)


def _new(state: EntryState, evidence: Sequence[Evidence]) -> list[Evidence]:
    """A fork repeats its parent's records under the same ids, and one correction is one
    piece of evidence.
    """
    known = {pseudonym(item.record) for item in state.evidence}
    return [item for item in evidence if pseudonym(item.record) not in known]


def _facts(revision: Revision | None, evidence: Sequence[Evidence]) -> Json:
    data: Json = {"evidence": [item._asdict() for item in evidence]}
    return data | {"revision": revision._asdict()} if revision else data
