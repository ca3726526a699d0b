"""Gathering what is known of folders that are gone, and joining those that it places."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from rematch_core.api import App, Project, RematchError, Schema, Session, folder_branch
from rematch_plugins.history.batches import in_batches
from rematch_plugins.history.projects.clues import Clues, clues_of, commit_key
from rematch_plugins.history.projects.groups import Folder, Groups
from rematch_plugins.history.projects.layouts import read_layout
from rematch_plugins.kit.git import Git
from rematch_plugins.kit.pool import mapper

CLUES = Schema(
    "projects",
    [["CREATE TABLE project_clues (session TEXT PRIMARY KEY, size INTEGER, clues TEXT)"]],
)
_BATCH_BYTES = 1024 * 1024


def join_gone_folders(app: App, present: Mapping[str, Project], *, again: bool) -> None:
    """Without `again`, it works only when there is a new session to learn from."""
    gone = [s for s in app.sessions.recent() if s.cwd and s.cwd not in present]
    if not gone:
        return
    app.store.ensure(CLUES)
    if not _read_new(app, gone) and not again:
        return
    stored = dict(app.store.execute("SELECT session, clues FROM project_clues").fetchall())
    current = app.projects.names.current
    folders: dict[tuple[str, str], Folder] = {}
    for session in reversed(gone):
        folder = Folder(session.cwd, session.branch)
        # Any other name was given while the folder was there, or by its recorded remote.
        folder.named = session.branch != app.projects.find(session.cwd).branch
        clues = Clues(**json.loads(stored[session.key]))
        clues.remotes = [current(remote) for remote in clues.remotes]
        folders.setdefault((session.cwd, session.branch), folder).sessions.append(clues)
    homes = {project.top: project for project in present.values()}
    homes |= {p.top: p for p in (_repository_above(app, path) for path, _ in folders) if p}
    unplaced = [folder for folder in folders.values() if _is_unplaced(folder)]
    sessions = [session for folder in unplaced for session in folder.sessions]
    made = {key for session in sessions for key in session.made}
    for top, project in homes.items():
        listed = _commits_among(top, made) if project.mark and made else []
        folder = Folder(top, current(project.branch), [Clues(listed=listed)], present=True)
        folder.named = bool(project.mark) or project.hosted
        folders[top, folder.branch] = folder
    with app.store.transaction():
        for old, into in Groups(list(folders.values())).joins():
            app.projects.join(old, into, "rematch")


def _read_new(app: App, sessions: list[Session]) -> bool:
    sizes = dict(app.store.execute("SELECT session, size FROM project_clues").fetchall())
    new = [session for session in sessions if sizes.get(session.key) != session.size]
    new.sort(key=lambda session: -session.size)  # so that the processes finish together
    batches = in_batches(new, lambda session: session.size, _BATCH_BYTES)
    with mapper(len(batches), sum(session.size for session in new)) as spread:
        found = list(chain.from_iterable(spread(partial(clues_of, app.traces), batches)))
    with app.store.transaction():
        for session, clues in zip(new, found, strict=True):
            row = {"session": session.key, "size": session.size, "clues": json.dumps(vars(clues))}
            app.store.put("project_clues", **row)
    return bool(new)


def _is_unplaced(folder: Folder) -> bool:
    return folder.branch == folder_branch(folder.path)


def _repository_above(app: App, path: str) -> Project | None:
    """The repository that a gone folder lay in or beside, though no session may have run there."""
    nearest = next((str(p) for p in Path(path).parents if p.is_absolute() and os.path.isdir(p)), "")
    for folder in (read_layout(path).owner, nearest):
        if os.path.isdir(folder) and (project := app.projects.find(folder)).mark:
            return project
    return None


def _commits_among(top: str, keys: set[str]) -> list[str]:
    wanted = "".join(f"{key[:7]}\n" for key in keys).encode()
    with suppress(RematchError):
        # A partial clone would go to the network for each commit that it lacks.
        git = Git(Path(top)).with_env(GIT_NO_LAZY_FETCH="1", GIT_ALLOW_PROTOCOL="")
        arguments = ("--no-walk", "--ignore-missing", "--no-show-signature", "--format=%H %s")
        lines = git("log", *arguments, "--stdin", stdin=wanted).splitlines()
        return sorted(keys & {commit_key(line, line.partition(" ")[2]) for line in lines})
    return []
