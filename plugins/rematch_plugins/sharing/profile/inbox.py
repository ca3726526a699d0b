"""Reading what is new in the remote, and handing it to the gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

from rematch_core.api import (
    App,
    Arrival,
    Entry,
    NewerFormat,
    RematchError,
    exclusive,
    honour_tombstones,
    progress_bar,
)
from rematch_plugins.reflection.reflect.rivals import settle_rivals
from rematch_plugins.sharing.outbound import local_branch
from rematch_plugins.sharing.profile import layout
from rematch_plugins.sharing.profile.remote import Clone
from rematch_plugins.sharing.profile.remote_index import FEW, Key, RemoteIndex, revisions_in


@dataclass
class Incoming:
    #: By file.
    files: dict[str, list[Arrival]]
    #: Those that the journal does not have.
    rows: list[Arrival]
    contents: dict[Key, Entry]


def read_news(app: App, clone: Clone, seen: dict[str, str]) -> Incoming:
    """Every file that is not among those `seen` is checked whole. Nothing is changed."""
    if layout.MARKER not in clone.files:
        raise RematchError(
            f"The remote has lost {layout.MARKER}. "
            "Restore it, or start again with `rematch profile init`."
        )
    new = {path for path, blob in clone.files.items() if seen.get(path) != blob}
    with _blaming_the_remote():
        bodies = clone.read([layout.MARKER, *sorted(filter(layout.ROWS.fullmatch, new))])
        layout.read_header(layout.MARKER, bodies.pop(layout.MARKER))
        files = {path: layout.read_rows(path, body) for path, body in bodies.items()}
        arrived = {row.id: row for batch in files.values() for row in batch}
        rows = [row for row in arrived.values() if not app.journal.has(row.id)]
        needed = {(row.entry, row.data.revision.hash) for row in rows}
        keys = {
            path: key
            for path, key in revisions_in(clone.files).items()
            if path in new or key in needed
        }
        contents = {
            keys[path]: layout.read_revision(path, body) for path, body in clone.read(keys).items()
        }
    return Incoming(files, rows, contents)


def take_in(app: App, index: RemoteIndex, clone: Clone, news: Incoming) -> None:
    own = {(entry, sent): revision for (entry, revision), sent in index.aliases().items()}
    branch_here = cache(partial(local_branch, app))
    rows = [
        row.model_copy(deep=True) if row.data.revision.hash or row.data.branch else row
        for row in news.rows
    ]
    for row in rows:
        data = row.data
        if data.branch:
            data.branch = branch_here(data.branch)
        if data.revision.hash:
            data.revision.hash = own.get((row.entry, data.revision.hash), data.revision.hash)
        if data.parent:
            data.parent = own.get((row.entry, data.parent), data.parent)
    before = {state.id for state in app.library.entries()}
    if news.files:
        gate = app.gate
        entries = len({row.entry for row in rows})
        with (
            exclusive(app),
            progress_bar("Taking in", entries if entries > FEW else 0) as advance,
            _blaming_the_remote(),
        ):
            gate.receive(rows, news.contents, advance)
            settle_rivals(app)
    # The files, and not only the new rows, so that a run which was killed here is finished by the
    # next.
    told = any(row.event in ("erased", "forgot") for batch in news.files.values() for row in batch)
    honour_tombstones(app, news=told or not before <= {state.id for state in app.library.entries()})
    index.note(clone.tip, clone.files, news.files)


@contextmanager
def _blaming_the_remote() -> Iterator[None]:
    try:
        yield
    except NewerFormat:
        raise
    except RematchError as error:
        raise RematchError(
            f"The profile is damaged, so nothing was changed here. {error}\n"
            "In a clone of it, revert the commit that did this, or delete the file: "
            "a machine that has what it held "
            "sends it again at its next sync."
        ) from None
