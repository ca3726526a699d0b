"""Erasing sessions, with every trace of their text."""

from collections.abc import Iterable, Sequence

from rematch_core.app import App
from rematch_core.base.pseudonyms import pseudonym
from rematch_core.entries.state import EntryState
from rematch_core.phases import Run, exclusive, run_steps
from rematch_core.repair.set_aside import erase_set_aside
from rematch_core.traces.summary import Session


def forget(app: App, sessions: Sequence[Session], branch: str = "") -> list[str]:
    """Erase `sessions` with their forks, or a whole `branch`.

    Returns the names of the entries that went with them.

    An entry goes when none of its evidence is left, since it is then only a copy of forgotten
    words. So do those that were made from it, whose `source` is its id.
    """
    with exclusive(app):
        to_erase = _with_forks(app, sessions, branch)
        names = _names(to_erase.values())
        # The tombstone goes first: after a kill, running the command again finishes the job.
        app.journal.append("", "forgot", "user", "forgotten", {"names": names, "branch": branch})
        app.publish()
        erased = _left_without_evidence(app, names, branch)
        erase_set_aside(app, list(to_erase), branch, [state.name for state in erased])
        # Newest first, so that after a kill what was derived has not outlived its original.
        for state in reversed(erased):
            app.gate.erase(state.id)
        for key in to_erase:
            app.sessions.erase(key)
        app.publish()
        run_steps(app, "forget", Run())
        for log in app.root.path.glob(f"{app.root.log_file.name}*"):
            log.unlink()
        if not app.store.compact():
            app.warn(
                "Another rematch process held the database open, "
                "so old pages may remain in its log for now."
            )
    return [state.name for state in erased]


def would_forget(app: App, sessions: Sequence[Session], branch: str = "") -> list[str]:
    """The names of the entries that `forget` would erase. It changes nothing."""
    names = _names(_with_forks(app, sessions, branch).values())
    return [state.name for state in _left_without_evidence(app, names, branch)]


def _with_forks(app: App, sessions: Sequence[Session], branch: str) -> dict[str, Session]:
    if branch:
        sessions = [*sessions, *app.sessions.of_branch(branch)]
    return {
        fork.key: fork
        for session in sessions
        for fork in [session, *app.sessions.of_thread(session.thread)]
    }


def _names(sessions: Iterable[Session]) -> list[str]:
    return sorted({name for session in sessions for name in (session.key, session.thread)})


def _left_without_evidence(app: App, names: Sequence[str], branch: str) -> list[EntryState]:
    found: dict[str, EntryState] = {}
    forgotten = set(map(pseudonym, [*names, *app.sessions.tombstones.names]))
    for state in sorted(app.library.entries(), key=lambda state: state.created):
        if state.branch == branch or state.rests_only_on(forgotten) or state.source in found:
            found[state.id] = state
    return list(found.values())


def honour_tombstones(app: App, *, news: bool) -> None:
    """Forget the stored sessions that another machine has forgotten.

    With `news` of an erasure, clean up anyway.
    """
    tombstones = app.sessions.tombstones
    if not (tombstones.names or tombstones.branches or news):
        return
    covered = list(filter(tombstones.cover, app.sessions.all()))
    if covered or news:
        forget(app, covered)
