"""Which entries a session gets, and the words that they are offered in."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from rematch_core.base.errors import RematchError
from rematch_core.base.project import SHARED, Project
from rematch_core.base.root import Root
from rematch_core.declarations import load_target
from rematch_core.entries.entry import SKILL
from rematch_core.session.snapshot import REVISION_LENGTH, Offered, Snapshot
from rematch_core.traces.matcher import applies, repository_has

#: Always-on bytes for a branch together with `shared`.
BUDGET = 8192
#: Claude Code 2.1.358 swaps added context of over 10,000 characters for a preview.
OFFER_LIMIT = 9500
_HEADING = (
    "The user's standing corrections, kept by rematch. "
    "Follow each one when its situation comes up. "
    "Its full text is in the file named, which you may read."
)
_READ_LIMIT = 500_000


class _Listed(Offered):
    """The host lists this skill from the repository.

    It is still counted, but the offer does not repeat it.
    """


def choose(
    root: Root,
    snapshot: Snapshot,
    project: Project,
    harness: str,
    model: str,
    hidden: Mapping[str, str],
) -> list[Offered]:
    """The entries of the project's branch and of `shared` that apply, cut by rank to the budget."""
    capabilities = set(snapshot.harnesses[harness]["capabilities"])
    modes = {
        name for name, mode in snapshot.modes.items() if capabilities.issuperset(mode["needs"])
    }
    has = cache(lambda glob: repository_has(Path(project.top), glob))
    chosen: list[Offered] = []
    spent = 0
    length = len(_HEADING)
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
        if (
            entry.always_on
            and (spent + entry.always_on > BUDGET or length + size > OFFER_LIMIT)
            and spent
        ):
            continue
        try:
            if applies(entry.when, harness=harness, model=model, has=has):
                chosen.append(entry)
                spent = spent + entry.always_on
                length = length + (size if entry.always_on else 0)
        except (RematchError, OSError, ValueError) as error:
            root.log(f"{entry.name} was not offered: {error}")
    if chosen and (layout := snapshot.harnesses[harness].get("layout")):
        try:
            return _without_repeats(chosen, Path(project.top), layout)
        except Exception as error:
            root.log_crash(f"the team layout of {harness}", error)
    return chosen


def _without_repeats(entries: list[Offered], top: Path, layout_target: str) -> list[Offered]:
    """Leave out the text that was shipped and merged, which the host now reads from the
    repository by itself.
    """
    layout = load_target(layout_target)
    folders = [
        top / folder
        for folder in layout.skills
        if layout.lists_triggers and os.path.isdir(top / folder)
    ]
    texts = {
        name: _read(top / name)
        for name in layout.instructions
        if any(entry.fragment for entry in entries)
    }
    first = next(filter(None, texts.values()), "")
    instructions = first + "".join(text for name, text in texts.items() if f"@{name}" in first)

    def once(entry: Offered) -> Offered:
        if entry.fragment and _holds(instructions, entry, entry.fragment):
            entry = replace(entry, fragment="")
        skills = (_read(folder / entry.name / SKILL) for folder in folders if entry.folder)
        return (
            _Listed(**vars(entry))
            if any(_holds(text, entry, entry.description) for text in skills)
            else entry
        )

    return [once(entry) for entry in entries]


def _holds(text: str, entry: Offered, wording: str) -> bool:
    """A reviewer may have reworded the shipped revision.

    A later revision's new wording is offered as news.
    """
    if not text or shipping_mark(entry.id, entry.revision) in text:
        return bool(text)
    whole, part = (re.sub(r"""[\s'"\\]+""", "", each) for each in (text, wording))
    return part in whole


def _read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(_READ_LIMIT)
    return ""


def draw(entries: Iterable[Offered], session: str) -> dict[str, bool]:
    """A fair coin for each trial, which falls the same way whenever the session is resumed."""
    return {
        e.trial: hashlib.sha256(f"{e.trial}{session}".encode()).digest()[0] % 2 == 0
        for e in entries
        if e.trial
    }


def offer_text(
    root: Root, entries: Sequence[Offered], listed: Sequence[str], *, fragments: bool = True
) -> str:
    unlisted = [
        entry for entry in entries if entry.id not in listed and not isinstance(entry, _Listed)
    ]
    lines = [_line(root, entry) for entry in unlisted if entry.folder]
    blocks = ["\n".join([_HEADING, *lines])] if lines else []
    return "\n\n".join(
        blocks + [_fragment(entry) for entry in entries if entry.fragment and fragments]
    )


def withdrawal_text(names: Iterable[str]) -> str:
    listed = ", ".join(sorted(names))
    return f"These rematch entries no longer apply: {listed}." if listed else ""


def _line(root: Root, entry: Offered) -> str:
    return (
        f"- {entry.name}: {entry.description} ({root.offered}/{entry.folder}/SKILL.md)"
        if entry.folder
        else ""
    )


def _fragment(entry: Offered) -> str:
    return f"## rematch: {entry.name}\n{entry.fragment}" if entry.fragment else ""


def shipping_mark(entry_id: str, revision: str = "") -> str:
    """What a shipped text holds, to be known again.

    Without a revision, the start that all of an entry's share.
    """
    return f"<!-- rematch {entry_id} " + (f"{revision[:REVISION_LENGTH]} -->" if revision else "")
