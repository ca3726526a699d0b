"""What was stored before its folder was excluded."""

from functools import cache
from pathlib import Path

from rematch_core.api import SHARED, App, EntryState, find_project, is_excluded


class Excluded:
    """The sessions, branches and entries that come from an excluded folder."""

    def __init__(self, app: App) -> None:
        self.sessions: set[str] = set()
        self.branches: set[str] = set()
        self.entries: set[str] = set()
        folders = app.policy.excluded_folders()
        if not folders:
            return
        kept_out = cache(lambda cwd: is_excluded(cwd, folders))
        for session in app.sessions.all():
            if kept_out(session.cwd):
                self.sessions.add(session.key)
                # Excluding one folder of a repository leaves the rest of it in.
                if kept_out(find_project(session.cwd).top):
                    self.branches.add(session.branch)
        # Removed worktrees and trimmed sessions no longer lead to their repository.
        for folder in folders:
            for top in _repositories(folder):
                self.branches.update(app.projects.find(top).branches)
        self.branches.discard(SHARED)
        self.sessions.update(
            s.key for branch in self.branches for s in app.sessions.of_branch(branch)
        )
        self.entries = {state.id for state in app.library.entries() if self.holds(state)}

    def holds(self, state: EntryState) -> bool:
        learned_there = any(item.session in self.sessions for item in state.evidence)
        return learned_there or state.branch in self.branches


def _repositories(folder: str) -> list[str]:
    patterns = (".git", "*/.git", "*/*/.git")
    return [str(marker.parent) for pattern in patterns for marker in Path(folder).glob(pattern)]
