"""Standing that an entry has from batch runs or from promotion, which sessions' votes
do not show.
"""

from rematch_core.api import App, EntryState, Origin, Reason, read_origin

_WITHOUT_VOTES = (Reason.WON_AGAIN, Reason.KEPT_IN_REPOSITORIES, Reason.KEPT_BEFORE_SHARING)
_CLEAN_SESSIONS = 4


def is_kept_without_votes(app: App, state: EntryState) -> bool:
    if state.made_by not in (Origin.RUN, Origin.PROMOTION):
        return False
    keeps = app.journal.rows(state.id, "keep")
    return any(
        max(row.at, row.clock) >= state.since and row.reason in _WITHOUT_VOTES for row in keeps
    )


def awaits_second_win(app: App, state: EntryState) -> bool:
    """Clean sessions cannot keep such an entry.

    One that drifted or was revived starts afresh, like any other.
    """
    return state.made_by is Origin.RUN and not state.since and not is_kept_without_votes(app, state)


def is_kept_by_use(origin: str, clean: int) -> bool:
    """For a kept entry: whether sessions have borne it out, and not only batch runs."""
    return read_origin(origin)[0] is not Origin.RUN or clean >= _CLEAN_SESSIONS
