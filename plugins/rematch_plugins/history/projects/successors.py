"""Following a repository that is still on disk to its new folder or remote."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from rematch_core.api import SHARED, App, Project, Session, Start, branch_label

#: File systems and git keep time more coarsely than a session does.
_SLACK_SECONDS = 2


def join_successors(app: App, present: Mapping[str, Project]) -> None:
    _follow_earlier_names(app, present.values())
    reached = {app.projects.names.current(project.branch) for project in present.values()}
    lost = sorted(set(app.library.branches()) - reached - {SHARED})
    repositories = {project for project in present.values() if project.mark}
    if lost:
        first_used = {session.branch: session.started for session in app.sessions.recent()}
    else:
        first_used = {}
    for branch in lost:
        # An imported session of a folder that is gone recorded no commit.
        traced = (s for s in app.sessions.recent(branch) if s.live or s.cwd in present)
        if (latest := next(traced, None)) is None:
            _follow_commands(app, branch, present)
            continue
        if latest.cwd in present:
            candidates = {present[latest.cwd]} & repositories
        else:
            # Two that were worked on side by side are two.
            candidates = {
                p for p in repositories if first_used.get(p.branch, math.inf) >= latest.started
            }
        heirs = {p.branch for p in candidates if _succeeds(app, p, latest)}
        if len(heirs) == 1:
            app.projects.join(branch, heirs.pop(), "rematch")


def _follow_earlier_names(app: App, projects: Iterable[Project]) -> None:
    """An old name stays apart while another checkout answers to it, unless it is a
    fork's parent.
    """
    heirs: dict[str, set[str]] = defaultdict(set)
    for project in projects:
        for branch in project.branches:
            heirs[branch].add(project.branch)
    for old in app.library.branches():
        for heir in sorted(heirs[old] - {old}):
            if len(heirs[old]) == 1 or branch_label(heir) == branch_label(old):
                app.projects.join(old, heir, "rematch")


def _follow_commands(app: App, branch: str, present: Mapping[str, Project]) -> None:
    """Follow a branch that only `create` has used, if its remote changed before its mark was seen.

    A command can be given any branch, so the folder that it ran in is not enough.
    """
    sessions = app.sessions.of_branch(branch)
    places = [present.get(session.cwd) for session in sessions]
    project = places[0] if places else None
    if not project or not project.mark or any(not p or p.mark != project.mark for p in places):
        return
    last = max(session.last for session in sessions)
    if any(other.started < last for other in app.sessions.of_branch(project.branch)):
        return
    with suppress(OSError):
        configured = os.path.getmtime(os.path.join(project.top, ".git", "config"))
        if project.born <= last < configured <= app.projects.first_seen(project.mark):
            app.projects.join(branch, project.branch, "rematch")


def _succeeds(app: App, project: Project, session: Session) -> bool:
    """Whether `project` is the very repository that `session` ran in. Shared history is not enough:
    two projects that began from one template have that.
    """
    parts = app.traces.parts(session.key)
    if not parts or project.born > max(part.stat().st_mtime for part in parts):
        return False
    starts = (record for record in app.traces.read(session.key) if isinstance(record, Start))
    commit = next(starts, Start()).commit
    if commit:
        return project.was_at(commit, session.started + _SLACK_SECONDS)
    return os.path.isdir(session.cwd)
