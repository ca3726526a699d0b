"""What another machine may say.

Nothing that it claims about a revision is kept but the hash, and a wish to wait.
"""

import re
import unicodedata
from collections import Counter
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from rematch_core.base.errors import RematchError
from rematch_core.base.pseudonyms import PSEUDONYM
from rematch_core.base.validation import Strict
from rematch_core.entries.entry import FILE_LIMIT, SIZE_LIMIT, WINDOWS_DEVICE, Entry
from rematch_core.entries.state import TRANSITIONS, Actor, Standing
from rematch_core.entries.travel import TRAVELS
from rematch_core.store.votes import Vote

_FILE_NAME = re.compile(r'[^\x00-\x1f\ud800-\udfff<>:"\\|?*]*[^\x00-\x1f\ud800-\udfff<>:"\\|?*. ]')
#: Names that git, an editor or the system would take for its own.
_RESERVED = re.compile(
    r"\.ds_store|thumbs\.db|desktop\.ini|__pycache__|\.git|\._.*|\..*\.sw[op]|.*~"
)
_PATH_BYTES = 200


def _not_a_device(name: str) -> str:
    if WINDOWS_DEVICE.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a folder on Windows")
    return name


_Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_Reference = Annotated[str, Field(pattern=rf"^({PSEUDONYM})?$")]
_Session = Annotated[str, Field(pattern=rf"^{PSEUDONYM}$")]
#: Up to the year 3000, which every platform can still print.
_Time = Annotated[float, Field(ge=0, lt=32_503_680_000)]
_Label = Annotated[str, Field(max_length=500)]


class _Revision(BaseModel):
    hash: _Hash
    #: False makes its text wait for the user. True counts for nothing beyond the user's word for
    #: the source.
    quoted: bool


class _Evidence(Strict):
    session: _Session
    record: _Reference
    offending: _Reference = ""
    corrected: _Reference = ""
    thread: _Reference = ""
    at: _Time = 0
    human: bool = False


class _Data(Strict):
    name: Annotated[
        str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$"), AfterValidator(_not_a_device)
    ] = ""
    branch: Annotated[str, Field(pattern=r"^([\w\pN-]{1,60})?$"), AfterValidator(_not_a_device)] = (
        ""
    )
    origin: _Label = ""
    revision: _Revision = Field(
        default_factory=lambda: _Revision.model_construct(hash="", quoted=False)
    )
    parent: _Hash = ""
    evidence: list[_Evidence] = []
    standing: Standing = "provisional"
    recount: bool = False
    pinned: bool = False
    undoes: _Time = 0
    voter: _Session = ""
    thread: _Session = ""
    vote: Vote = "none"
    at: _Time = 0
    model: _Label = ""
    names: list[_Session] = []


class Arrival(Strict):
    """One journal row, as it travels."""

    id: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    machine: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
    clock: _Time
    at: _Time
    entry: Annotated[str, Field(pattern=r"^([0-9a-f]{12})?$")]
    event: str
    actor: Actor
    cause: _Label
    data: _Data

    @model_validator(mode="after")
    def _fits_its_event(self) -> Self:
        if self.event not in TRAVELS:
            raise ValueError(f"the event {self.event[:40]!r} does not travel between machines")
        needed, optional = map(set, TRAVELS[self.event])
        given = self.data.model_fields_set
        if not needed <= given <= needed | optional:
            raise ValueError(
                f"these are not the keys of a {self.event} row: {', '.join(sorted(given))}"
            )
        if (self.event == "forgot") == bool(self.entry):
            raise ValueError("a tombstone names no entry, and every other row does")
        if self.entry and "branch" in given and not self.data.branch:
            raise ValueError("an entry needs a branch")
        if self.event in TRANSITIONS and TRANSITIONS[self.event][1] not in (
            None,
            self.data.standing,
        ):
            raise ValueError(f"{self.event} does not lead to {self.data.standing}")
        return self


def check_portable(entry: Entry) -> None:
    """Raise unless a folder on any system can hold exactly these files, so that reading it back
    gives the same.
    """
    if len(entry.files) > FILE_LIMIT or sum(map(len, entry.files.values())) > SIZE_LIMIT:
        raise RematchError(f"An entry cannot have over {SIZE_LIMIT:,} bytes or {FILE_LIMIT} files.")
    for path in entry.files:
        bad = (
            not _FILE_NAME.fullmatch(p)
            or WINDOWS_DEVICE.fullmatch(p)
            or _RESERVED.fullmatch(p.lower())
            for p in path.split("/")
        )
        if any(bad) or len(path.encode()) > _PATH_BYTES:
            raise RematchError(
                f"{path[:100]!r} is not a file name that every system can hold. Rename it."
            )
    folders = {str(folder) for path in entry.files for folder in PurePosixPath(path).parents}
    alike = Counter(
        unicodedata.normalize("NFC", path).casefold() for path in [*entry.files, *folders]
    )
    if twins := [path for path, count in alike.items() if count > 1]:
        raise RematchError(
            f"Two of its paths would both be {twins[0]!r} on macOS and Windows. Rename one."
        )
