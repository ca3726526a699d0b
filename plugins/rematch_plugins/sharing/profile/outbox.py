"""Packing what the remote lacks.

`Outbound` decides what may leave; this decides what there is to send.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from rematch_core.api import (
    TRAVELS,
    App,
    Arrival,
    Entry,
    EntryState,
    Json,
    Origin,
    RematchError,
    Row,
    check_portable,
    progress_bar,
    validate,
)
from rematch_plugins.sharing.outbound import Outbound, Withheld
from rematch_plugins.sharing.profile import layout
from rematch_plugins.sharing.profile.remote_index import FEW, Key, RemoteIndex, revisions_in


@dataclass
class Outgoing:
    rows: list[Arrival] = field(default_factory=list)
    #: Revisions' files, by path.
    added: dict[str, bytes] = field(default_factory=dict)
    removed: list[str] = field(default_factory=list)
    #: The ids of all erased entries.
    erased: set[str] = field(default_factory=set)
    aliases: dict[Key, str] = field(default_factory=dict)
    #: `id`, `name` and `reasons` of each entry whose present text stays on this machine.
    withheld: list[Json] = field(default_factory=list)
    #: Why nothing at all may leave.
    closed: str = ""

    def __bool__(self) -> bool:
        return bool(self.rows or self.added or self.removed)


def why_closed(app: App) -> str:
    """Why nothing at all may leave this machine; empty if something may."""
    _ = app.policy  # a broken policy is an error, unlike one that says no
    try:
        Outbound(app)
    except RematchError as error:
        return str(error)
    return ""


def pack(app: App, index: RemoteIndex) -> Outgoing:
    closed = why_closed(app)
    if closed:
        return Outgoing(closed=closed)
    return _Packer(app, index).pack()


class _Packer:
    def __init__(self, app: App, index: RemoteIndex) -> None:
        self._app = app
        self._outbound = Outbound(app)
        self._parcel = Outgoing()
        self._files = revisions_in(index.files())
        self._stored = set(self._files.values())
        self._named = index.named_revisions()
        self._aliases = index.aliases()

    def pack(self) -> Outgoing:
        app = self._app
        outgoing = self._parcel
        states = {state.id: state for state in app.library.entries()}
        unsent: dict[str, list[Row]] = {}
        for row in self._unsent(states.values()):
            unsent.setdefault(row.entry, []).append(row)
        total = len(unsent) if len(unsent) > FEW else 0
        with progress_bar("Checking", total) as advance:
            for entry_id, rows in unsent.items():
                if entry_id in states:
                    self._add_entry(states[entry_id], rows)
                else:  # an erasure, or tombstones, of which an empty one only cleaned up here
                    news = [
                        row for row in rows if row.entry or row.data["names"] or row.data["branch"]
                    ]
                    outgoing.rows += [_checked(row) for row in map(self._outbound.row, news) if row]
                advance(1)
        own = {(entry, sent): revision for (entry, revision), sent in self._aliases.items()}
        for key in self._named - self._stored:
            if key[0] in states:  # its file has been deleted from the remote
                with suppress(RematchError):
                    self._attach(key[0], self._content(states[key[0]], own.get(key, key[1])))
        folder = f"machines/{app.journal.machine}/"
        outgoing.erased = {row.entry for row in app.journal.rows(event="erased")}
        # An erased entry's files go whoever wrote them, since that machine may never sync again.
        outgoing.removed = [
            path
            for path, (entry, _) in self._files.items()
            if entry in outgoing.erased or (path.startswith(folder) and entry not in states)
        ]
        return outgoing

    def _unsent(self, states: Iterable[EntryState]) -> Iterator[Row]:
        # Each machine stages the built-in entries, and a repository's, for itself.
        local = (Origin.BUILT_IN, Origin.TEAM)
        whole = {"", *(state.id for state in states if state.made_by not in local)}
        # Of an erased entry, only the erasure is of interest.
        sent = {entry for entry, _ in self._named}
        for row in self._app.journal.not_listed_in("profile_rows", TRAVELS, whole | sent):
            if row.entry in whole or row.event == "erased":
                yield row

    def _add_entry(self, state: EntryState, rows: list[Row]) -> None:
        """Text that was replaced before it was ever sent stays here: it may have been
        replaced for that reason.
        """
        mentioned = {row.data["revision"]["hash"] for row in rows if "revision" in row.data}
        sent_as: dict[str, str] = {}
        contents: dict[str, Entry] = {}
        for revision in mentioned | {row.data["parent"] for row in rows if "parent" in row.data}:
            alias = self._aliases.get((state.id, revision), revision)
            if (state.id, alias) in self._named:
                sent_as[revision] = alias
            elif revision in mentioned and revision in (state.current.hash, *state.overtaken):
                try:
                    contents[revision] = self._content(state, revision)
                    sent_as[revision] = contents[revision].revision
                except RematchError as error:
                    if revision == state.current.hash:
                        self._withhold(state, error)
        if rows[0].event == "staged" and rows[0].data["revision"]["hash"] not in sent_as:
            if state.current.hash not in sent_as:
                return
            rows[0] = rows[0]._replace(data=rows[0].data | {"revision": state.current._asdict()})
        try:
            leaving = [
                _checked(row)
                for row in map(self._outbound.row, self._rewritten(rows, sent_as))
                if row
            ]
        except RematchError as error:
            self._withhold(state, error)
            return
        self._parcel.rows += leaving
        for revision, entry in contents.items():
            self._attach(state.id, entry)
            if entry.revision != revision:
                self._parcel.aliases[state.id, revision] = entry.revision

    def _rewritten(self, rows: list[Row], sent_as: dict[str, str]) -> Iterator[Row]:
        """The rows as they read to a machine that knows only the revisions that are sent."""
        ancestor = dict(sent_as)
        for row in rows:
            if "revision" not in row.data:
                yield row
                continue
            data = {key: value for key, value in row.data.items() if key != "parent"}
            revision = data["revision"]["hash"]
            parent = ancestor.get(row.data.get("parent", ""), "")
            if revision in sent_as:
                data["revision"] = data["revision"] | {"hash": sent_as[revision]}
                yield row._replace(data=data | {"parent": parent} if parent else data)
                continue
            ancestor[revision] = parent
            # Its evidence still goes, or the others would erase the entry when its earlier sessions
            # are forgotten.
            stand_in = row._replace(
                id=row.id[::-1], event="repeated", data={"evidence": data.get("evidence")}
            )
            if data.get("evidence") and not self._app.store.value(
                "SELECT 1 FROM profile_rows WHERE id = ?", stand_in.id
            ):
                yield stand_in

    def _content(self, state: EntryState, revision: str) -> Entry:
        entry = self._outbound.entry(state, revision)
        check_portable(entry)
        return entry

    def _attach(self, entry_id: str, entry: Entry) -> None:
        if (entry_id, entry.revision) not in self._stored:
            path, body = layout.write_revision(self._app.journal.machine, entry_id, entry)
            self._parcel.added[path] = body

    def _withhold(self, state: EntryState, error: RematchError) -> None:
        reasons = error.reasons if isinstance(error, Withheld) else [str(error)]
        self._parcel.withheld.append({"id": state.id, "name": state.name, "reasons": reasons})


def _checked(row: Row) -> Arrival:
    """A row that the other machines would refuse must not be sent: it would stop their
    every sync.
    """
    return validate(
        Arrival,
        {key: value for key, value in row._asdict().items() if key != "seq"},
        f"Its {row.event} row",
    )
