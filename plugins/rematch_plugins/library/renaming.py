"""A repository that gains a remote gets a new branch name, and its entries follow it there."""

import os

from rematch_core.api import SHARED, App, Reason, Run, find_project


def follow_remotes(app: App, run: Run) -> None:
    for branch in app.library.branches():
        latest = app.sessions.recent(branch, 1) if branch != SHARED else []
        names = find_project(latest[0].cwd).branches if latest and os.path.isdir(latest[0].cwd) else ()
        for state in app.library.entries(branch) if branch in names[1:] else ():
            # A pinned entry stays where it is, and is still offered under the old name.
            if not state.pinned:
                app.gate.move(state.id, names[0], "rematch", Reason.GOT_REMOTE)
