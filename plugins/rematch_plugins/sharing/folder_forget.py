"""What `forget` says of exports, which it cannot reach."""

from collections.abc import Iterator, Sequence

from rematch_core.api import App, EntryState, Session
from rematch_plugins.sharing.outbound import CLEARED


def name_copies(app: App, erased: Sequence[EntryState], _sessions: Sequence[Session]) -> Iterator[str]:
    if names := [state.name for state in erased if any(app.journal.rows(state.id, CLEARED))]:
        yield f"The folder that you exported to still holds {', '.join(names)}."
        yield "  Run `rematch library export --to FOLDER` again, and forget it where it was imported."
