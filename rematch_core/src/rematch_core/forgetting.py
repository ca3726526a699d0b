"""Erasing sessions, with every trace of their text."""

from collections.abc import Sequence

from rematch_core.app import App
from rematch_core.phases import exclusive
from rematch_core.summary import Session


def forget(app: App, sessions: Sequence[Session], branch: str = "") -> list[str]:
    """Erase `sessions` with their forks, or a whole `branch`. Returns the names of the entries that went with them.

    An entry goes when none of its evidence is left, since it is then only a copy of forgotten words.
    """
    with exclusive(app):
        sessions = [*sessions, *(app.sessions.of_branch(branch) if branch else ())]
        doomed = {fork.key: fork for session in sessions for fork in [session, *app.sessions.of_thread(session.thread)]}
        names = sorted({name for session in doomed.values() for name in (session.key, session.thread)})
        # The tombstone goes first: after a kill, running the command again finishes the job.
        app.journal.append("", "forgot", "user", "forgotten", {"names": names, "branch": branch})
        app.publish()
        erased = []
        for state in app.library.entries():
            left = [e for e in state.evidence if e.session not in doomed and app.sessions.get(e.session)]
            if state.branch == branch or (not left and any(item.session in doomed for item in state.evidence)):
                app.gate.erase(state.id)
                erased.append(state.name)
        for key in doomed:
            app.sessions.erase(key)
        app.publish()
        for log in app.root.path.glob(f"{app.root.log_file.name}*"):
            log.unlink()
        if not app.store.compact():
            app.warn("Another rematch process held the database open, so old pages may remain in its log for now.")
    return erased
