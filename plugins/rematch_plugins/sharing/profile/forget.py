"""`forget`, in the profile's repository."""

from collections.abc import Iterator, Sequence

from rematch_core.api import App, EntryState, RematchError, Session
from rematch_plugins.sharing.profile.remote_index import RemoteIndex
from rematch_plugins.sharing.profile.status import find_link
from rematch_plugins.sharing.profile.sync import sync


def erase_copies(
    app: App, erased: Sequence[EntryState], _sessions: Sequence[Session]
) -> Iterator[str]:
    """A sync deletes the files, and sends the tombstone that the other machines act on."""
    link = find_link(app.root)
    if not link:
        return
    try:
        obstacle = sync(app).outgoing.closed
    except (RematchError, OSError) as error:
        obstacle = str(error)
    if obstacle:
        yield f"The profile at {link.remote} was not changed. {obstacle}"
        yield "  Run `rematch profile sync` once that is put right."
    else:
        yield "It is gone from the profile's current files. Other machines erase it when they sync."
    sent = {entry for entry, _ in RemoteIndex(app).named_revisions()}
    if names := [state.name for state in erased if state.id in sent]:
        yield f"The git history of {link.remote} still holds {', '.join(names)}."
        yield (
            "  To be rid of it, sync every machine, replace that repository with an empty one, "
            "and run `rematch profile init` with it."
        )
