"""Joining a profile, and one sync: take in, count, send.

Each part may be cut short and run again.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated

from filelock import FileLock, Timeout
from typer import Argument

from rematch_core.api import App, Arrival, Reason, RematchError, Run, plural, run_phases, say
from rematch_plugins.kit.git import GitFailure
from rematch_plugins.kit.options import EntryId, Yes, confirm
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.library.diffs import entry_diff, say_diff
from rematch_plugins.sharing.profile import layout
from rematch_plugins.sharing.profile.inbox import read_news, take_in
from rematch_plugins.sharing.profile.outbox import Outgoing, pack, why_closed
from rematch_plugins.sharing.profile.remote import Clone, Remote, visit
from rematch_plugins.sharing.profile.remote_index import RemoteIndex
from rematch_plugins.sharing.profile.status import Link, find_link, link_file, require_link

_ATTEMPTS = 5
_ERASED = "erased"
_LOCK_SECONDS = 120
#: What a hosting service offers to put in a new repository.
_STARTERS = ("README", "LICENSE", ".gitignore")


@dataclass
class Outcome:
    received: int = 0
    outgoing: Outgoing = field(default_factory=Outgoing)


@contextmanager
def locked(app: App) -> Iterator[None]:
    app.root.create()
    try:
        held = FileLock(app.root.run / "profile.lock").acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise RematchError(
            "Another `rematch profile` command is still running. Try again when it ends."
        ) from None
    with held:
        yield


def join(app: App, url: str, *, create: bool, dry_run: bool) -> Outcome:
    with locked(app), visit(app.root, url) as remote:
        known = find_link(app.root)
        if known and known.remote != url:
            raise RematchError(
                f"This machine's profile is {known.remote}. Run `rematch profile leave` first."
            )
        heads = remote.heads()
        clone = remote.clone()
        if heads and not clone.tip:  # the remote's default branch is not one that exists
            clone = remote.clone(min(heads))
        _check_purpose(url, clone, create=create, joined=bool(known))
        index = RemoteIndex(app)
        fresh = layout.MARKER not in clone.files
        if fresh and (closed := why_closed(app)):
            raise RematchError(
                f"{closed} Or start the profile on another machine, and adopt it here."
            )
        if not (known and dry_run):
            index.clear()
        if dry_run:
            if fresh:
                return Outcome(outgoing=pack(app, index))
            return _preview(app, index, clone)
        link = Link(url, clone.branch)
        if fresh:
            _start(app, link, clone, joined=bool(known))
        received = _receive(app, index, clone)  # a profile that cannot be read is not joined
        link.save(app.root)
        outcome = _sync(app, link, remote)
        return Outcome(received + outcome.received, outcome.outgoing)


def _start(app: App, link: Link, clone: Clone, *, joined: bool) -> None:
    """The link comes first: after a kill, `init` would take its own profile for another's."""
    link.save(app.root)
    try:
        clone.push({layout.MARKER: layout.MARKER_TEXT}, [], "Start a rematch profile")
    except RematchError:
        if not joined:
            link_file(app.root).unlink()
        raise


def _check_purpose(url: str, clone: Clone, *, create: bool, joined: bool) -> None:
    is_profile = layout.MARKER in clone.files
    if create and is_profile and not joined:
        raise RematchError(
            f"{url} holds a profile already. Join it with `rematch profile adopt {url}`."
        )
    if not create and not is_profile:
        raise RematchError(
            f"{url} holds no profile. To start one there, run `rematch profile init {url}`."
        )
    if not is_profile and any(
        PurePosixPath(path).with_suffix("").as_posix() not in _STARTERS for path in clone.files
    ):
        raise RematchError(
            f"{url} holds other files. Make an empty, private repository for the profile."
        )


def sync(app: App, *, dry_run: bool = False) -> Outcome:
    with locked(app):
        link = require_link(app.root)
        with visit(app.root, link.remote) as remote:
            if not dry_run:
                return _sync(app, link, remote)
            _tip(remote, link)
            return _preview(app, RemoteIndex(app), remote.clone(link.branch))


def _preview(app: App, index: RemoteIndex, clone: Clone) -> Outcome:
    app.take_in_edits()
    return Outcome(len(read_news(app, clone, index.files()).rows), pack(app, index))


def _sync(app: App, link: Link, remote: Remote) -> Outcome:
    """A scheduled sync has nobody watching, so how it went is noted for `status` and the digest."""
    try:
        outcome = _exchange(app, link, remote)
    except (RematchError, OSError) as error:
        link.last_error = str(error)
        with suppress(OSError):
            link.save(app.root)
        raise
    link.last_sync = time.time()
    link.last_error = ""
    link.save(app.root)
    return outcome


def _exchange(app: App, link: Link, remote: Remote) -> Outcome:
    index = RemoteIndex(app)
    outcome = Outcome()
    tip = _tip(remote, link)
    for _ in range(_ATTEMPTS):
        clone = remote.clone(link.branch) if tip != index.tip else None
        if clone:
            outcome.received += _receive(app, index, clone)
        app.take_in_edits()
        outcome.outgoing = pack(app, index)
        if not outcome.outgoing:
            return outcome
        clone = clone or remote.clone(link.branch)
        if (tip := clone.tip) != index.tip:
            continue
        try:
            _send(app, index, clone, outcome.outgoing)
            return outcome
        except GitFailure as error:
            if (tip := _tip(remote, link)) == clone.tip:
                raise RematchError(
                    f"{link.remote} refused the push. The next sync tries again.\n{error.stderr}"
                ) from None
    raise RematchError(
        f"Other machines pushed first {_ATTEMPTS} times in a row. Nothing is lost: sync again."
    )


def _receive(app: App, index: RemoteIndex, clone: Clone) -> int:
    news = read_news(app, clone, index.files())
    take_in(app, index, clone, news)
    run_phases(app, ["count"], Run())  # votes from several machines may add up to a verdict
    return len(news.rows)


def _tip(remote: Remote, link: Link) -> str:
    if tip := remote.heads().get(link.branch):
        return tip
    raise RematchError(
        f"{link.remote} no longer has the branch {link.branch}. "
        "To fill it again, run `rematch profile init` with it."
    )


def _send(app: App, index: RemoteIndex, clone: Clone, outgoing: Outgoing) -> None:
    batches = list(layout.write_rows(app.journal.machine, outgoing.rows))
    removed = list(outgoing.removed)
    if removed or any(row.event in ("erased", "forgot") for row in outgoing.rows):
        for path, rows in _without_names(index, clone, outgoing.erased):
            removed.append(path)
            batches += layout.write_rows(PurePosixPath(path).parts[1], rows)
    added = outgoing.added | {path: body for path, body, _ in batches}
    index.note_aliases(outgoing.aliases)
    clone.push(
        added, removed, f"Add {plural(len(outgoing.rows), 'row')} from {app.journal.machine}"
    )
    index.note(clone.tip, clone.files, {path: rows for path, _, rows in batches})


def _without_names(
    index: RemoteIndex, clone: Clone, erased: set[str]
) -> Iterator[tuple[str, list[Arrival]]]:
    """Each file that names an erased entry, with that name taken out: it is often the
    user's words.
    """
    for path, body in clone.read(index.files_about(erased)).items():
        rows = layout.read_rows(path, body)
        named = [row for row in rows if row.entry in erased and row.data.name not in ("", _ERASED)]
        for row in named:
            row.data.name = _ERASED
        if named:
            yield path, rows


def restore(
    app: App,
    entry_id: EntryId,
    revision: Annotated[
        str, Argument(help="The start of its hash. By default, the latest that lost.")
    ] = "",
    yes: Yes = False,
) -> None:
    """Show a revision that lost to another machine's change, and put it back.

    `library undo` reverses that.
    """
    app.gate.refresh()
    state = app.library.find(entry_id)
    found = [lost for lost in state.overtaken if lost.startswith(revision)]
    if not found:
        known = ", ".join(lost[:12] for lost in state.overtaken) or "none"
        raise RematchError(
            f"{state.name} has no such revision that lost to another machine's. It has: {known}."
        )
    entry = app.library.content(state, found[-1])
    if not entry.files:
        raise RematchError(f"That text of {state.name} was refused by lint, so it was not kept.")
    say_diff(entry_diff(app.library.content(state), entry))
    confirm(f"Make this change to {state.name}?", yes=yes)
    request = app.sessions.record_request(f"profile restore {state.name}", state.branch)
    say(
        describe_standing(
            app.gate.amend(state.id, entry, [request], actor="user", hold=True, cause=Reason.EDITED)
        )
    )
