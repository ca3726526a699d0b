"""Keys that keep the user from being told the same thing twice."""

import hashlib

from rematch_core.api import App, EntryState


def learned_key(app: App, state: EntryState) -> str:
    """For the news that an entry has this line. New predicates alone are no news."""
    line = app.library.report(state).description
    return f"learned-{state.id}-{hashlib.sha256(line.encode(errors='replace')).hexdigest()[:12]}"
