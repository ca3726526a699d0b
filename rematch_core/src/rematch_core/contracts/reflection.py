"""What an editor may propose.

It has no score, status or approval field, and one that carries any is invalid.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from rematch_core.base.files import Json, pretty_json
from rematch_core.base.frontmatter import render_document
from rematch_core.base.validation import Strict
from rematch_core.entries.entry import DETAILS, DETAILS_POINTER, SKILL, SPEC, Entry
from rematch_core.entries.spec import MatcherSpec, OmissionSpec, WhenSpec, WrittenSpec, plain
from rematch_core.store.corrections import Exchange
from rematch_core.traces.records import ToolCall


class Proposal(Strict):
    """A new entry, or an entry's new content, as an editor states it."""

    name: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)
    description: str = Field(min_length=1, max_length=1024)
    laws: list[str] = []
    facts: list[str] = []
    lessons: list[str] = []
    when: WhenSpec
    mistake: MatcherSpec | None = None
    omission: OmissionSpec | None = None
    written: WrittenSpec | None = None
    transfer: bool = False
    #: Text that is loaded on demand, and so is outside the budget.
    details: str = ""

    def to_entry(self, ext: dict[str, Any] | None = None) -> Entry:
        body = "".join(
            f"\n## {heading}\n" + "".join(f"- {' '.join(unit.split())}\n" for unit in units)
            for heading, units in (
                ("Laws", self.laws),
                ("Facts", self.facts),
                ("Lessons", self.lessons),
            )
            if units
        )
        details = self.details.strip()
        body += f"\n{DETAILS_POINTER}\n" if details else ""
        skill = render_document(
            {"name": self.name, "description": " ".join(self.description.split())}, body
        )
        optional = {
            "mistake": plain(self.mistake),
            "omission": plain(self.omission),
            "written": plain(self.written),
            "transfer": self.transfer,
            "ext": ext,
        }
        spec: Json = {"kind": "skill", "when": plain(self.when)}
        spec |= {key: value for key, value in optional.items() if value}
        texts = {SKILL: skill, SPEC: pretty_json(spec)}
        if details:
            texts[DETAILS] = f"{details}\n"
        return Entry(
            self.name, {path: text.encode(errors="replace") for path, text in texts.items()}
        )


@dataclass(frozen=True)
class Edit:
    """An editor's answer for one lesson. `repeat` only adds evidence to `target`."""

    action: Literal["add", "amend", "supersede", "repeat"]
    proposal: Proposal | None = None
    #: The entry that is amended, superseded or repeated.
    target: str = ""
    #: The ids of the call that went wrong and of the one that put it right.
    offending: str = ""
    corrected: str = ""
    #: The editor's own notes, for `ext` in `entry.json`.
    ext: dict[str, Any] = field(default_factory=dict)
    #: The amendment makes an exception, which a hook that enforces the entry would deny.
    narrows: bool = False


@dataclass(frozen=True)
class Brief:
    """What a `model-editor` provider is given. Its target is `(Asker, Brief) -> Edit | None`."""

    #: Some of the lesson's tellings; the first is the one whose calls matter. Empty for `fixes`.
    said: Sequence[Exchange] = ()
    #: Each command that failed, with its output and the command that then worked.
    fixes: Sequence[tuple[ToolCall, str, ToolCall]] = ()
    #: The classifier's view: "repository", "user" or empty.
    about: str = ""
    #: The branch's entries and the shared ones, the most closely related first.
    entries: Sequence[Json] = ()
    #: The repository's instruction files, and the names in its top folder.
    instructions: str = ""
    files: Sequence[str] = ()
    #: On the one retry: the edit that was refused, and why.
    refused: Edit | None = None
    findings: Sequence[str] = ()
    #: The lesson in a sentence, and in how many sessions it was told.
    gist: str = ""
    sessions: int = 1
    #: By the input's id, the words that tell it.
    quotes: Mapping[str, str] = field(default_factory=dict)
    #: The lines of the instruction files that bear on it, each after its file.
    written: Sequence[tuple[str, str]] = ()
    #: The id of the lesson's own entry, if it has one.
    current: str = ""
    #: That entry is in the user's words, which stay. Only the edit's predicates are used.
    verbatim: bool = False
