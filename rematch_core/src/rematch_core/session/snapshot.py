"""Everything that a session needs, precompiled into one file that it reads without a
database or plugins.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from rematch_core.base.errors import NewerFormat
from rematch_core.base.files import Json
from rematch_core.base.project import Names
from rematch_core.base.root import Root

FORMAT = 1
REVISION_LENGTH = 12
_OFFERED_PATH = re.compile(rf"offered[/\\]+([0-9a-f]{{12}})-([0-9a-f]{{{REVISION_LENGTH}}})")
#: Comes before the ids of the entries that an offer gives with no path.
IDS_LABEL = "rematch ids:"
_OFFERED_IDS = re.compile(rf"{IDS_LABEL}((?: [0-9a-f]{{12}})+)")


@dataclass
class Offered:
    """The live parts of one entry. A part that is not live is empty."""

    id: str
    name: str
    branch: str
    status: str
    revision: str
    when: Json
    #: Bytes that count against the budget.
    always_on: int = 0
    #: See `EntryState.trial`.
    trial: str = ""
    description: str = ""
    #: The folder with the skill that the agent may open, relative to the root's `offered`.
    folder: str = ""
    fragment: str = ""
    #: `name`, which no other live subagent has, `description` and `prompt`.
    agent: Json = field(default_factory=dict)
    #: `mode`, `settings` and `condition`.
    hook: Json = field(default_factory=dict)
    #: For a hook, the name or id of the lesson that it enforces.
    enforces: str = ""
    mistake: Json = field(default_factory=dict)
    omission: Json = field(default_factory=dict)
    written: Json = field(default_factory=dict)
    #: In how many threads the user has said it.
    said: int = 0
    #: The skill's folder says more than its line.
    says_more: bool = True
    #: It was brought in as a finished skill, and is no correction of the user's.
    imported: bool = False
    #: In one session's offer: the host reads this from the repository by itself.
    in_repository: bool = False

    def skill_folder(self, root: Root) -> Path:
        return root.offered / self.folder

    def prepared_file(self, root: Root, mode: str) -> Path:
        return root.prepared / f"{mode}-{self.folder.replace('/', '-')}.json"


@dataclass
class Item:
    """One piece of a report."""

    text: str
    #: In the digest, an item is shown until the user has seen this key. Elsewhere, `--json` puts
    #: `data` under it.
    key: str = ""
    data: Any = None
    #: Shown only in sessions of this branch, and in all of them if it is empty or `shared`.
    branch: str = ""
    #: For something to approve: the entry and its revision, and whether `text` shows all of it.
    entry: str = ""
    revision: str = ""
    whole: bool = True
    #: One line that a running session shows as soon as it can, and not only at its start.
    at_once: bool = False
    #: The key of the session whose prompt it answers.
    session: str = ""

    @property
    def key_in_session(self) -> str:
        return f"{self.key} in {self.session}"


@dataclass
class Snapshot:
    """All that sessions need to know, in one file."""

    format: int = FORMAT
    #: The journal's last row, and the fingerprint of the policy file, when this was made.
    journal: int = 0
    policy: str = ""
    enabled: bool = False
    excluded: list[str] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)
    #: When each repository was forgotten, for a repair to restore.
    forgotten_branches: dict[str, float] = field(default_factory=dict)
    user_only: list[str] = field(default_factory=list)
    flagger: str = ""
    #: By name: `live`, `history`, `capabilities`, `layout`, and `listed`, the skills that the host
    #: lists by itself.
    harnesses: dict[str, Json] = field(default_factory=dict)
    #: By name: `handler`, `listens` and `needs`.
    modes: dict[str, Json] = field(default_factory=dict)
    #: Best first.
    entries: list[Offered] = field(default_factory=list)
    #: By branch and then folder name: the entry's id, and the fingerprint that the gate last saw.
    folders: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    digest: list[Item] = field(default_factory=list)
    names: Names = field(default_factory=Names)

    def to_json(self) -> str:
        return json.dumps(self, default=vars, separators=(",", ":"))

    @classmethod
    def read(cls, root: Root) -> Self:
        data = json.loads(root.snapshot.read_bytes())
        if data["format"] > FORMAT:
            raise NewerFormat(root.snapshot)
        entries = [Offered(**item) for item in data["entries"]]
        digest = [Item(**item) for item in data["digest"]]
        data["names"] = Names(**data.get("names", {}))
        return cls(**data | {"entries": entries, "digest": digest})


def offered_in(text: str) -> dict[str, str]:
    """The entries that an offer's text names, by id, so that a host's transcript can
    show what was offered.

    The value is the revision, or empty for an entry that was offered with no path.
    """
    ids = " ".join(_OFFERED_IDS.findall(text)).split()
    return dict.fromkeys(ids, "") | dict(_OFFERED_PATH.findall(text))
