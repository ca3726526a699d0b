import time
from collections.abc import Iterator

from rematch_core.api import COUNT_STEP, App, Item, Run, Session, Step

#: Trimming goes this far below the bound, so that it is seldom needed.
_TARGET = 0.9


def trim(app: App, run: Run) -> None:
    size = app.sessions.size()
    bound = app.policy.trace_megabytes * 1e6
    doomed = []
    if size > bound:
        for session in _expendable(app):
            if size > bound * _TARGET:
                doomed.append(session)
                size -= session.size
    if doomed:
        app.sessions.trim(doomed)


def _expendable(app: App) -> Iterator[Session]:
    """Oldest first."""
    needed = {item.session for state in app.library.entries() for item in state.evidence}
    needed |= {redirect.session for redirect in app.redirects.all()}
    if any(step.name == COUNT_STEP for step in app.plugins.all(Step)):
        needed |= {session.key for session in app.sessions.pending(COUNT_STEP)}
    return (session for session in reversed(app.sessions.recent()) if session.key not in needed)


def notice(app: App) -> Iterator[Item]:
    if until := app.sessions.tombstones.trimmed:
        text = (
            "Traces outgrew `trace_megabytes`, so those up to "
            f"{time.strftime('%Y-%m-%d', time.localtime(until))}"
            " that held no correction were deleted."
        )
        yield Item(text, f"trimmed-{until:.0f}")
