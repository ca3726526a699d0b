"""Where entries were shipped, so that `forget` can name what it cannot erase."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rematch_core.api import App, EntryState, Schema, Session, find_project
from rematch_plugins.kit.git import Git

_OF_SEVERAL = r"rematch/\d+-rules-[0-9a-f]{6}"
# `about` is the entry's id. Under that name the row outlives the entry's erasure.
_SCHEMA = Schema(
    "ship",
    [
        ["CREATE TABLE shipped (about TEXT, folder BLOB, PRIMARY KEY (about, folder))"],
        ["CREATE TABLE shipped_on (about TEXT, git_branch TEXT, PRIMARY KEY (about, git_branch))"],
    ],
)


def note_shipped(app: App, state: EntryState, folder: Path, destination: str) -> None:
    app.store.ensure(_SCHEMA)
    app.store.put("shipped", about=state.id, folder=os.fsencode(find_project(str(folder)).top))
    # A branch of one entry is known by its id, and its name must not outlive the entry.
    if re.fullmatch(_OF_SEVERAL, destination):
        app.store.put("shipped_on", about=state.id, git_branch=destination)


def name_copies(
    app: App, erased: Sequence[EntryState], sessions: Sequence[Session]
) -> Iterator[str]:
    """A branch may be under review or merged, so deleting it is left to the user."""
    if not erased:
        return
    app.store.ensure(_SCHEMA)
    rows = app.store.execute("SELECT about, folder FROM shipped").fetchall()
    noted = {(about, os.fsdecode(folder)) for about, folder in rows}
    # A branch that another machine shipped has no row here.
    worked_in = {os.getcwd(), *(session.cwd for session in sessions if session.cwd)}
    folders = {find_project(cwd).top for cwd in worked_in} | {folder for _, folder in noted}
    for folder in sorted(folders):
        refs = _shipping_refs(folder)
        names_by_refs: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for state in erased:
            query = "SELECT git_branch FROM shipped_on WHERE about = ?"
            together = [f"/{name}" for (name,) in app.store.execute(query, state.id)]
            own = [ref for ref in refs if ref.endswith((f"-{state.id[:6]}", *together))]
            if own or (state.id, folder) in noted:
                names_by_refs[tuple(own)].append(state.name)
        for own_refs, names in names_by_refs.items():
            yield from _advice(folder, names, own_refs)


def _advice(folder: str, names: Sequence[str], refs: Sequence[str]) -> Iterator[str]:
    verb = "were" if names[1:] else "was"
    yield f"{', '.join(names)} {verb} shipped from {folder}, which rematch does not change."
    yield from (f"  Run: {_deletion(folder, ref)}" for ref in refs)
    yield "  Close its pull request. If it was merged, remove its files; git's history keeps them."


def _shipping_refs(folder: str) -> list[str]:
    patterns = ("refs/heads/rematch/*", "refs/remotes/*/rematch/*")
    return (Git(Path(folder)).maybe("for-each-ref", "--format=%(refname)", *patterns) or "").split()


def _deletion(folder: str, ref: str) -> str:
    if ref.startswith("refs/heads/"):
        return shlex.join(["git", "-C", folder, "branch", "-D", ref.removeprefix("refs/heads/")])
    remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
    return shlex.join(["git", "-C", folder, "push", remote, "--delete", branch])
