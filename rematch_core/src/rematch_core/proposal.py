"""What an editor may propose. It has no score, status or approval field, and one that carries any is invalid."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from rematch_core.entry import SKILL, SPEC, Entry
from rematch_core.entry_spec import MatcherSpec, WhenSpec, plain
from rematch_core.files import pretty_json
from rematch_core.frontmatter import render_document
from rematch_core.validation import Strict

#: The start of the cause with which an entry is retired in favour of a later lesson.
SUPERSEDED = "superseded"


class Proposal(Strict):
    name: str = Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=64)
    description: str = Field(min_length=1, max_length=1024)
    laws: list[str] = []
    facts: list[str] = []
    lessons: list[str] = []
    when: WhenSpec
    mistake: MatcherSpec | None = None
    transfer: bool = False

    def to_entry(self, ext: dict[str, Any] | None = None) -> Entry:
        body = "".join(
            f"\n## {heading}\n" + "".join(f"- {' '.join(unit.split())}\n" for unit in units)
            for heading, units in (("Laws", self.laws), ("Facts", self.facts), ("Lessons", self.lessons))
            if units
        )
        skill = render_document({"name": self.name, "description": " ".join(self.description.split())}, body)
        optional = {"mistake": plain(self.mistake), "transfer": self.transfer, "ext": ext}
        spec = {"kind": "skill", "when": plain(self.when)} | {key: value for key, value in optional.items() if value}
        return Entry(self.name, {SKILL: skill.encode(), SPEC: pretty_json(spec).encode()})


@dataclass(frozen=True)
class Edit:
    """An editor's answer to one redirect. `repeat` only adds evidence to `target`."""

    action: Literal["add", "amend", "supersede", "repeat"]
    proposal: Proposal | None = None
    #: The entry that is amended, superseded or repeated.
    target: str = ""
    #: The ids of the call that went wrong and of the one that put it right.
    offending: str = ""
    corrected: str = ""
    #: The editor's own notes, for `ext` in `entry.json`.
    ext: dict[str, Any] = field(default_factory=dict)
