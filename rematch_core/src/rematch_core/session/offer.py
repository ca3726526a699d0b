"""Which entries a session gets, and the words that they are offered in."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from rematch_core.base.errors import RematchError
from rematch_core.base.project import SHARED, Project
from rematch_core.base.root import Root
from rematch_core.declarations import load_target
from rematch_core.entries.entry import SKILL
from rematch_core.entries.modes import OfferedLesson
from rematch_core.session.snapshot import IDS_LABEL, REVISION_LENGTH, Offered, Snapshot
from rematch_core.traces.matcher import applies, repository_has

#: Always-on bytes for a branch together with `shared`.
BUDGET = 8192
#: Claude Code 2.1.358 swaps added context of over 10,000 characters for a preview.
OFFER_LIMIT = 9500
_CORRECTIONS = (
    "The user's standing corrections, kept by rematch. Follow each one when its situation "
    "comes up. Where a file is named, it says more, and you may read it."
)
_SKILLS = "Skills in the user's rematch library. When one fits the task, read the file named."
_READ_LIMIT = 500_000


class Selection(NamedTuple):
    offered: list[Offered]
    #: The skills that apply, but for which the offer has no room.
    overflow: list[Offered]


def select(
    root: Root,
    snapshot: Snapshot,
    project: Project,
    harness: str,
    model: str,
    hidden: Mapping[str, str],
) -> Selection:
    """The entries of the project's branch and of `shared` that apply, cut by rank to the budget."""
    has = cache(lambda glob: repository_has(Path(project.top), glob))
    applying = []
    for entry in _usable(snapshot, project, harness, hidden):
        try:
            if applies(entry.when, harness=harness, model=model, has=has):
                applying.append(entry)
        except (RematchError, OSError, ValueError) as error:
            root.log(f"{entry.name} was not offered: {error}")
    if applying:
        try:
            repository = _Repository(Path(project.top), snapshot.harnesses[harness].get("layout"))
            applying = list(map(repository.without_repeats, applying))
        except Exception as error:
            root.log_crash(f"the team layout of {harness}", error)
    return _within_budget(root, applying)


def choose(
    root: Root,
    snapshot: Snapshot,
    project: Project,
    harness: str,
    model: str,
    hidden: Mapping[str, str],
) -> list[Offered]:
    """What `select` puts in the offer."""
    return select(root, snapshot, project, harness, model, hidden).offered


def _usable(
    snapshot: Snapshot, project: Project, harness: str, hidden: Mapping[str, str]
) -> Iterator[Offered]:
    capabilities = set(snapshot.harnesses[harness]["capabilities"])
    modes = {name for name, mode in snapshot.modes.items() if capabilities >= set(mode["needs"])}
    for entry in snapshot.entries:
        if entry.branch != SHARED and entry.branch not in project.branches:
            continue
        if entry.id in hidden and hidden[entry.id] == snapshot.folders[entry.branch][entry.name][1]:
            continue
        if entry.hook and entry.hook["mode"] not in modes:
            continue
        if entry.folder or entry.hook or entry.fragment or "subagents" in capabilities:
            yield entry


def _within_budget(root: Root, entries: list[Offered]) -> Selection:
    selection = Selection([], [])
    spent = 0
    length = len(_CORRECTIONS) + len(_SKILLS) + len(IDS_LABEL)
    for entry in entries:
        cost = entry.always_on
        if entry.written and not entry.in_repository:
            cost += len(entry.description.encode())
        size = len(_line(root, entry) + _fragment(entry) + _id_mark(entry)) + 2
        if not cost:
            selection.offered.append(entry)
        elif not spent or (spent + cost <= BUDGET and length + size <= OFFER_LIMIT):
            selection.offered.append(entry)
            spent += cost
            length += size
        elif entry.folder:
            selection.overflow.append(entry)
    return selection


class _Repository:
    """What a host reads from the repository by itself, and so need not be told again."""

    def __init__(self, top: Path, layout_target: str | None) -> None:
        self._top = top
        self._read = cache(lambda name: _read(top / name))
        self._instruction_names: Sequence[str] = ()
        self._skill_names: Sequence[str] = ()
        self._listed_folders: list[Path] = []
        if layout_target:
            layout = load_target(layout_target)
            self._instruction_names = layout.instructions
            self._skill_names = layout.skills
            if layout.lists_triggers:
                self._listed_folders = [
                    top / name for name in layout.skills if (top / name).is_dir()
                ]

    def without_repeats(self, entry: Offered) -> Offered:
        if entry.fragment and _holds(self._instructions, entry, entry.fragment):
            entry = replace(entry, fragment="")
        if entry.folder and (self._lists(entry) or self._states(entry)):
            entry = replace(entry, in_repository=True)
        return entry

    @cached_property
    def _instructions(self) -> str:
        """The host reads the first of its files that there is, and those which that one imports."""
        names = self._instruction_names
        first = next(filter(None, map(self._read, names)), "")
        return first + "".join(self._read(name) for name in names if f"@{name}" in first)

    def _lists(self, entry: Offered) -> bool:
        skills = (_read(folder / entry.name / SKILL) for folder in self._listed_folders)
        return any(_holds(text, entry, entry.description) for text in skills)

    def _states(self, entry: Offered) -> bool:
        is_shipped = line_mark(entry.name) in self._instructions
        if is_shipped and _bare(entry.description) in _bare(self._instructions):
            return True
        if not entry.written:
            return False
        file = entry.written["file"]
        text = self._read(file) if self._host_reads(file) else self._instructions
        return _holds(text, entry, entry.written["text"])

    def _host_reads(self, file: str) -> bool:
        """A rule in another host's file still has to be offered here."""
        names = self._instruction_names
        if not names or file.rpartition("/")[2] in names or f"@{file}" in self._instructions:
            return True
        own_folder = self._skill_names[0].partition("/")[0] if self._skill_names else ""
        return file.startswith(f"{own_folder}/")


def _holds(text: str, entry: Offered, wording: str) -> bool:
    """A reviewer may have reworded the shipped revision.

    A later revision's new wording is offered as news.
    """
    if not text or shipping_mark(entry.id, entry.revision) in text:
        return bool(text)
    return _bare(wording) in _bare(text)


@lru_cache(maxsize=8)
def _bare(text: str) -> str:
    return re.sub(r"""[\s'"\\]+""", "", text)


def _read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="replace") as file:
                return file.read(_READ_LIMIT)
    return ""


def lessons_of(root: Root, selection: Selection) -> list[OfferedLesson]:
    """The skills, as hooks see them. One that was imported is never pressed on the agent."""
    enforced = {entry.enforces for entry in selection.offered if entry.hook}
    overflow = {entry.id for entry in selection.overflow}
    return [
        OfferedLesson(
            entry.id,
            entry.revision,
            _line(root, entry),
            entry.when,
            entry.mistake,
            entry.omission,
            entry.said,
            overflow=entry.id in overflow and not entry.imported,
            enforced=entry.id in enforced or entry.name in enforced,
        )
        for entry in [*selection.offered, *selection.overflow]
        if entry.folder
    ]


def lessons_by_branch(root: Root, snapshot: Snapshot) -> dict[str, list[OfferedLesson]]:
    """Today's lessons for each name of each branch, whatever their conditions, for a replay."""
    found: dict[str, list[OfferedLesson]] = {}
    for branch in {SHARED, *(entry.branch for entry in snapshot.entries)}:
        entries = [entry for entry in snapshot.entries if entry.branch in (branch, SHARED)]
        lessons = lessons_of(root, _within_budget(root, entries))
        found |= dict.fromkeys([branch, *snapshot.names.earlier(branch)], lessons)
    return found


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
    """What a session is told about `entries`. The host itself shows those that are `listed`."""
    sections: dict[str, list[str]] = {_CORRECTIONS: [], _SKILLS: []}
    ids = ""
    for entry in entries:
        if entry.folder and entry.id not in listed and not entry.in_repository:
            sections[_SKILLS if entry.imported else _CORRECTIONS].append(_line(root, entry))
            ids += _id_mark(entry)
    blocks = ["\n".join([heading, *lines]) for heading, lines in sections.items() if lines]
    if ids:
        blocks.append(IDS_LABEL + ids)
    if fragments:
        blocks += [_fragment(entry) for entry in entries if entry.fragment]
    return "\n\n".join(blocks)


def withdrawal_text(names: Iterable[str]) -> str:
    listed = ", ".join(sorted(names))
    return f"These rematch entries no longer apply: {listed}." if listed else ""


def _line(root: Root, entry: Offered) -> str:
    if not entry.folder:
        return ""
    line = f"- {entry.name}: {entry.description}"
    return f"{line} ({root.offered}/{entry.folder}/{SKILL})" if entry.says_more else line


def _id_mark(entry: Offered) -> str:
    """A transcript shows what was offered by each entry's path, or failing that by its id."""
    return f" {entry.id}" if entry.folder and not entry.says_more else ""


def _fragment(entry: Offered) -> str:
    return f"## rematch: {entry.name}\n{entry.fragment}" if entry.fragment else ""


def shipping_mark(entry_id: str, revision: str = "") -> str:
    """What a shipped text holds, to be known again.

    Without a revision, the start that all of an entry's share.
    """
    return f"<!-- rematch {entry_id} " + (f"{revision[:REVISION_LENGTH]} -->" if revision else "")


def line_mark(name: str) -> str:
    """What follows a shipped lesson's line in an instruction file."""
    return f"<!-- rematch:{name} -->"
