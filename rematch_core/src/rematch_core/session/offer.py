"""Which entries a session gets, and the words that they are offered in."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from rematch_core.errors import RematchError
from rematch_core.match import applies, repository_has
from rematch_core.project import SHARED, Project
from rematch_core.root import Root
from rematch_core.snapshot import Offered, Snapshot

#: Always-on bytes for a branch together with `shared`.
BUDGET = 8192
#: Claude Code 2.1.358 swaps added context of over 10,000 characters for a preview.
OFFER_LIMIT = 9500
_HEADING = (
    "The user's standing corrections, kept by rematch. Follow each one when its situation comes up. "
    "Its full text is in the file named, which you may read."
)


def choose(
    root: Root, snapshot: Snapshot, project: Project, harness: str, model: str, hidden: Mapping[str, str]
) -> list[Offered]:
    """The entries of the project's branch and of `shared` that apply, cut by rank to the budget."""
    capabilities = set(snapshot.harnesses[harness]["capabilities"])
    modes = {name for name, mode in snapshot.modes.items() if capabilities.issuperset(mode["needs"])}
    has = cache(lambda glob: repository_has(Path(project.top), glob))
    chosen: list[Offered] = []
    spent, length = 0, len(_HEADING)
    for entry in snapshot.entries:
        if entry.branch != SHARED and entry.branch not in project.branches:
            continue
        if entry.id in hidden and hidden[entry.id] == snapshot.folders[entry.branch][entry.name][1]:
            continue
        if entry.hook and entry.hook["mode"] not in modes:
            continue
        if not (entry.folder or entry.hook or entry.fragment or "subagents" in capabilities):
            continue
        size = len(_line(root, entry) + _fragment(entry)) + 2
        if entry.always_on and (spent + entry.always_on > BUDGET or length + size > OFFER_LIMIT) and spent:
            continue
        try:
            if applies(entry.when, harness=harness, model=model, has=has):
                chosen.append(entry)
                spent, length = spent + entry.always_on, length + (size if entry.always_on else 0)
        except (RematchError, OSError, ValueError) as error:
            root.log(f"{entry.name} was not offered: {error}")
    return chosen


def draw(entries: Iterable[Offered], session: str) -> dict[str, bool]:
    """A fair coin for each trial, which falls the same way whenever the session is resumed."""
    return {e.trial: hashlib.sha256(f"{e.trial}{session}".encode()).digest()[0] % 2 == 0 for e in entries if e.trial}


def offer_text(root: Root, entries: Sequence[Offered], listed: Sequence[str], *, fragments: bool = True) -> str:
    lines = [_line(root, entry) for entry in entries if entry.folder and entry.id not in listed]
    blocks = ["\n".join([_HEADING, *lines])] if lines else []
    return "\n\n".join(blocks + [_fragment(entry) for entry in entries if entry.fragment and fragments])


def withdrawal_text(names: Iterable[str]) -> str:
    listed = ", ".join(sorted(names))
    return f"These rematch entries no longer apply: {listed}." if listed else ""


def _line(root: Root, entry: Offered) -> str:
    return f"- {entry.name}: {entry.description} ({root.offered}/{entry.folder}/SKILL.md)" if entry.folder else ""


def _fragment(entry: Offered) -> str:
    return f"## rematch: {entry.name}\n{entry.fragment}" if entry.fragment else ""
