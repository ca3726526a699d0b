"""Standing that an entry has from batch runs or from promotion, which sessions' votes do not show."""

from rematch_core.api import App, EntryState

#: The start of the origin of an entry that won a batch run. The task's id follows.
FROM_RUN = "run:"
#: The same for a copy in `shared` that a replay guards. The original's id follows.
PROMOTED = "promotion:"
#: The starts of the causes with which such entries are kept.
WON_AGAIN, KEPT_ELSEWHERE = "won again", "kept in"
_CLEAN_SESSIONS = 4


def is_kept_without_votes(app: App, state: EntryState) -> bool:
    if not state.origin.startswith((FROM_RUN, PROMOTED)):
        return False
    keeps = app.journal.rows(state.id, "keep")
    return any(row.at >= state.since and row.cause.startswith((WON_AGAIN, KEPT_ELSEWHERE)) for row in keeps)


def awaits_second_win(app: App, state: EntryState) -> bool:
    """Clean sessions cannot keep such an entry. One that drifted or was revived starts afresh, like any other."""
    return state.origin.startswith(FROM_RUN) and not state.since and not is_kept_without_votes(app, state)


def is_kept_by_use(origin: str, clean: int) -> bool:
    """For a kept entry: whether sessions have borne it out, and not only batch runs."""
    return not origin.startswith(FROM_RUN) or clean >= _CLEAN_SESSIONS
