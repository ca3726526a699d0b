"""The step that joins what the evidence shows to be one project, and moves entries after it."""

import os
from collections import defaultdict

from rematch_core.api import SHARED, App, Project, Reason, Run, find_project
from rematch_plugins.history.projects.gone_folders import join_gone_folders
from rematch_plugins.history.projects.successors import join_successors


def follow_projects(app: App, run: Run) -> None:
    _refile(app)
    present = _follow_repositories(app)
    join_gone_folders(app, present, again=run.history)
    move_entries(app)


def follow_remotes(app: App, run: Run) -> None:
    """Reflection can run without an import, and must see a project's entries in one branch."""
    _follow_repositories(app)
    move_entries(app)


def _follow_repositories(app: App) -> dict[str, Project]:
    """Returns the project of each folder that was worked in and is still there."""
    find_project.cache_clear()  # a worker can outlast a change of remote
    present = {f: app.projects.locate(f) for f in app.sessions.folders() if os.path.isdir(f)}
    _follow_other_machines(app)
    join_successors(app, present)
    return present


def move_entries(app: App) -> None:
    """A pinned entry stays where it is, and is still offered under the old name."""
    for old, branch in list(app.projects.names.joins.items()):
        for state in app.library.entries(old):
            if not state.pinned:
                app.gate.move(state.id, branch, "rematch", Reason.PROJECT_JOINED)


def _refile(app: App) -> None:
    """Take apart what was filed under one folder in error. An entry goes with its evidence."""
    sessions = app.sessions.all()
    checked: dict[tuple[str, str, str], str] = {}
    leaving: dict[str, dict[str, str]] = defaultdict(dict)
    for session in sessions:
        place = (session.harness, session.cwd, session.branch)
        if place not in checked:
            checked[place] = app.projects.branch_of(session)
        if checked[place] != session.branch:
            leaving[session.branch][session.key] = checked[place]
    for old, moved in leaving.items():
        for state in app.library.entries(old):
            homes = [moved[item.session] for item in state.evidence if item.session in moved]
            if homes and len(homes) == len(state.evidence) and not state.pinned:
                app.gate.move(state.id, homes[0], "rematch", Reason.MISFILED)
    for session in sessions:
        if session.key in leaving.get(session.branch, ()):
            app.projects.refile(session)


def _follow_other_machines(app: App) -> None:
    """A join travels as the moves that it made."""
    for move in list(app.journal.rows(event="moved")):
        if move.reason is not Reason.PROJECT_JOINED or move.machine == app.journal.machine:
            continue
        earlier = [row for row in app.journal.rows(move.entry) if row.clock < move.clock]
        homes = [row.data["branch"] for row in earlier if "branch" in row.data]
        if homes and SHARED not in (homes[-1], move.data["branch"]):
            app.projects.join(homes[-1], move.data["branch"], "rematch")
