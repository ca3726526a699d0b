"""A repository's rules: the folders in its `.rematch/`, with the words that the team has now.

All of it is a stranger's input. Two small files are read from each folder, and nothing is run.
"""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Protocol

from rematch_core.api import (
    SKILL,
    SPEC,
    Entry,
    Json,
    RematchError,
    plain,
    pretty_json,
    render_document,
    slug,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.library.reworded import outdates, refit
from rematch_plugins.sharing.team.block import line_holding, line_of, read_lines, without_pointer

FOLDER = ".rematch"
MOST_RULES = 200
_FILE_LIMIT = 32_000
_TEXT_LIMIT = 500_000
#: As much as a trigger line can hold.
_LONGEST_RULE = 1024
#: A team that renames its instruction file takes the block along.
USUAL_FILES = ("AGENTS.md", "CLAUDE.md")
_CHECKS = ("mistake", "omission")
_SHIPPING_MARK = re.compile(r"<!-- rematch ([0-9a-f]{12}) ([0-9a-f]{12}) -->")


class Files(Protocol):
    """A checkout, or a commit."""

    def names(self, folder: str) -> list[str]: ...

    def load(self, path: str, limit: int, *, links: bool = False) -> bytes | None: ...


@dataclass(frozen=True)
class Rule:
    name: str
    #: From the top of the repository.
    folder: str
    #: A lesson's words. A hook has none.
    text: str
    #: `when`, and those of `mistake`, `omission` and `hook` that it has.
    predicates: Json
    enforces: str = ""
    #: Where its words stand, as in `entry.json`.
    written: Json = field(default_factory=dict)
    #: The entry that it was shipped from, and the start of that revision's hash.
    shipped_from: str = ""
    revision: str = ""

    @property
    def is_hook(self) -> bool:
        return "hook" in self.predicates

    def as_entry(self, **more: object) -> Entry:
        spec = {"kind": "hook" if self.is_hook else "skill"} | self.predicates
        spec |= {"enforces": self.enforces, "written": self.written} | more
        files = {SPEC: pretty_json({key: spec[key] for key in spec if spec[key]}).encode()}
        if not self.is_hook:
            fields = {"name": self.name, "description": self.text}
            files[SKILL] = render_document(fields, "").encode()
        return Entry(self.name, files)


def predicates_of(entry: Entry) -> Json:
    spec = entry.spec
    found = {key: plain(getattr(spec, key)) for key in ("when", "mistake", "omission")}
    found["hook"] = spec.hook or {}
    return {key: value for key, value in found.items() if value}


def says(entry: Entry, rule: Rule) -> bool:
    """Whether the rule is the entry, word for word."""
    same_words = rule.is_hook or rule.text in (entry.description, line_of(entry))
    return same_words and predicates_of(entry) == rule.predicates


def is_twin(entry: Entry, rule: Rule) -> bool:
    """Whether an entry that was learned apart from the rule comes to the same."""
    ours = predicates_of(entry)
    if rule.is_hook or "hook" in ours:
        return ours.get("hook") == rule.predicates.get("hook")
    if signature(rule.text) in (signature(entry.description), signature(line_of(entry))):
        return all(key in ours for key in rule.predicates)
    return "mistake" in ours and ours == rule.predicates


def read_text(files: Files, file: str) -> str:
    """An instruction file; empty if it is not there."""
    body = files.load(file, _TEXT_LIMIT, links=True) or b""
    return body.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def describe_lost_patterns(name: str) -> str:
    return (
        f"{name} is no longer checked or enforced: its line was edited, and its patterns may "
        f"not fit. If they do, copy the line to the `description` in {FOLDER}/{name}/{SKILL}."
    )


def _shipped_words(entry: Entry) -> str:
    """What a lesson's predicates were written for."""
    written = entry.spec.written
    return entry.description or (without_pointer(written.text) if written else "")


class Rules:
    """Read when it is made."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._text = cache(partial(read_text, files))
        self._lines = cache(lambda file: read_lines(self._text(file)))
        self.standing: dict[str, Rule] = {}
        #: Those whose folder is there, but whose words the team has deleted.
        self.deleted: dict[str, Rule] = {}
        #: Why a folder cannot be read, by its path.
        self.problems: dict[str, str] = {}
        #: The words that a lesson was shipped with, if the team has edited them since.
        self._before: dict[str, str] = {}
        #: By name, the predicates that a lesson had until an edit left it with none.
        self.lost_patterns: dict[str, Json] = {}
        #: The hooks that count as deleted because their lesson's line was edited.
        self.outdated: list[Rule] = []
        folders = self._folders()
        if len(folders) > MOST_RULES:
            self.problems[FOLDER] = f"It has over {MOST_RULES} entries, so none is read."
            return
        for name, folder in folders.items():
            try:
                self._read(name, folder)
            except (RematchError, OSError, ValueError, RecursionError) as error:
                self.problems[folder] = str(error)
        self.outdated = [hook for hook in self.standing.values() if self._is_outdated(hook)]
        for hook in list(self.standing.values()):
            if self._has_lost_its_lesson(hook, folders) or hook in self.outdated:
                self.deleted[hook.name] = self.standing.pop(hook.name)

    def is_unreadable(self, name: str) -> bool:
        return any(path == FOLDER or path.endswith(f"/{name}") for path in self.problems)

    def _folders(self) -> dict[str, str]:
        """Version 0.1.0 shipped an entry's predicates inside its skill's folder."""
        found = {name: f"{FOLDER}/{name}" for name in self._files.names(FOLDER)}
        hosts = [name for name in self._files.names("") if name.startswith(".")]
        for host in hosts:
            for name in self._files.names(f"{host}/skills"):
                if SPEC in self._files.names(f"{host}/skills/{name}"):
                    found.setdefault(name, f"{host}/skills/{name}")
        return found

    def _read(self, name: str, folder: str) -> None:
        spec = self._files.load(f"{folder}/{SPEC}", _FILE_LIMIT)
        if spec is None:
            return
        is_skill_folder = not folder.startswith(f"{FOLDER}/")
        skill = self._files.load(
            f"{folder}/{SKILL}", _TEXT_LIMIT if is_skill_folder else _FILE_LIMIT
        )
        entry = Entry(name, {SPEC: spec, SKILL: skill or b""})
        mark = _SHIPPING_MARK.search(entry.text(SKILL if is_skill_folder else SPEC))
        if is_skill_folder and not mark:
            return
        if slug(name) != name:
            raise RematchError("Its name must be of small letters, digits and dashes.")
        if entry.spec.kind == "agent":
            return
        text = ""
        written: Json = {}
        if entry.spec.kind == "skill":
            text, written = self._words(entry)
        if len(text) > _LONGEST_RULE:
            raise RematchError(f"Its line is over {_LONGEST_RULE:,} characters.")
        predicates = predicates_of(entry)
        shipped = _shipped_words(entry) if text else ""
        if shipped and shipped != text:
            self._before[name] = shipped
            fitted = refit(predicates, shipped, text)
            if predicates.keys() & _CHECKS and not fitted.keys() & _CHECKS:
                self.lost_patterns[name] = predicates
            predicates = fitted
        rule = Rule(
            name,
            folder,
            text,
            predicates,
            entry.spec.enforces or "",
            written,
            *(mark.groups() if mark else ()),
        )
        if text or rule.is_hook:
            self.standing[name] = rule
        else:
            self.deleted[name] = rule

    def _words(self, entry: Entry) -> tuple[str, Json]:
        """What agents are told counts, and not the copy in the folder."""
        written = entry.spec.written
        files = dict.fromkeys([*([written.file] if written else []), *USUAL_FILES])
        lines = [
            {"file": file, "text": self._lines(file)[entry.name]}
            for file in files
            if entry.name in self._lines(file)
        ]
        if lines:
            # Where two files have the line, the team may have edited only one.
            edited = [line for line in lines if written and line["text"] != written.text]
            line = (edited or lines)[0]
            return without_pointer(line["text"]), line
        if not written:
            if not entry.description:
                raise RematchError(f"It has no `description` in its {SKILL}.")
            return entry.description, {}
        if written.file.endswith(f"/{SKILL}"):
            text = Entry(entry.name, {SKILL: self._text(written.file).encode()}).description
            return text, {"file": written.file, "text": text}
        for file in files:
            if now := line_holding(self._text(file), written.text):
                # A folder that was written by hand may quote only a part of its line.
                if now != written.text and _SHIPPING_MARK.search(entry.text(SPEC)):
                    return now, {"file": file, "text": now}
                words = entry.description or " ".join(written.text.split())
                return words, {"file": file, "text": written.text}
        return "", {}

    def _has_lost_its_lesson(self, hook: Rule, folders: dict[str, str]) -> bool:
        """`ship` keeps a hook's `enforces` only if the lesson is in the repository too."""
        if not (hook.is_hook and hook.enforces):
            return False
        return hook.enforces in self.deleted or (
            bool(hook.shipped_from) and hook.enforces not in folders
        )

    def _is_outdated(self, hook: Rule) -> bool:
        """A team that has put the new words into the hook too has seen to it."""
        if not hook.is_hook or hook.enforces not in self._before:
            return False
        line = self.standing[hook.enforces].text
        if hook.predicates["hook"].get("message") == line:
            return False
        return outdates(hook.predicates, self._before[hook.enforces], line)
