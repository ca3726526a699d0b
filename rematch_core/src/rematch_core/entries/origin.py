"""Where an entry came from, and why a journal row was written.

Both are stored as text, in `origin` and `cause`, and only this module reads that text. Decisions
use the types.
"""

import re
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple


class Origin(StrEnum):
    """Stored alone, or before a colon and the entry's source."""

    MODEL = "model"
    EMBEDDED = "embedded"
    REVIEW = "review"
    CREATE = "create"
    FORGE = "forge"
    REPAIR = "repair"
    #: The source is the built-in entry's name.
    BUILT_IN = "built-in"
    #: The source is the batch task that it won.
    RUN = "run"
    #: The source is its id on the machine that exported it.
    IMPORT = "import"
    #: The source is the name of its folder in the repository's `.rematch/`.
    TEAM = "team"
    #: For these, the source is the entry that it was made from.
    PROMOTION = "promotion"
    TRANSFER = "transfer"
    IMPROVE = "improve"
    ESCALATION = "escalation"
    SPLIT = "split"
    #: A plugin's own word.
    OTHER = "other"

    def of(self, source: str) -> str:
        """The stored form."""
        return f"{self}:{source}"


def read_origin(stored: str) -> tuple[Origin, str]:
    """The origin and the source, which may be empty."""
    word, _, rest = stored.partition(":")
    source = rest.rpartition(":")[2]
    try:
        return Origin(word), source
    except ValueError:
        return Origin.OTHER, source


class Reason(StrEnum):
    """Each value is the fixed phrase that is stored and that travels between machines, so it never
    changes.

    A phrase with no slots is a cause as it stands. `{note}` is for people, and stays on this
    machine.
    """

    # What the user did.
    AMENDED = "amended"
    EDITED = "edited"
    DISABLED = "disabled"
    ENABLED = "enabled"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    MOVED = "moved"
    DECLINED = "declined"
    FORGOTTEN = "forgotten"
    REINSTALLED = "reinstalled"
    RETIRED_BY_USER = "retired by the user"
    CREATED_AGAIN = "created again"
    MADE_FRAGMENT = "made a fragment"
    FOLDER_DELETED = "its folder was deleted"
    NOT_WORKING = "it was not working"
    UNDONE = "undid {event}"

    # Learning and sharing.
    REWORDED = "reworded"
    SAID_AGAIN = "said again"
    ABOUT_THE_USER = "it is about the user"
    SUPERSEDED = "superseded by {entry}"
    SHARED_AS = "shared as {entry}"
    KEPT_IN_REPOSITORIES = "kept in {count} repositories"
    KEPT_BEFORE_SHARING = "kept in this branch before it was shared"
    TEAM_CHANGED = "the team changed it"
    TEAM_REMOVED = "the team removed it"
    LINE_CHANGED = "its line in the instruction file was changed or deleted"
    NO_LONGER_SHARED = "no longer shared{note}"

    # Batch runs.
    WON_AGAIN = "won again{note}"
    DID_NOT_WIN_AGAIN = "did not win again{note}"
    AWAITS_SECOND_WIN = "it has yet to win a second run"
    FAILED_REPLAY = "failed the replay{note}"

    # Verdicts.
    CLEAN_SESSIONS = "{count} clean sessions"
    VOTE_REPLACED = "a vote was replaced"
    HARMED = "{count} sessions with harm"
    RECURRED = "{count} sessions with recurrence"
    HARMED_LATELY = "{count} of its last {total} sessions had harm"
    RECURRED_LATELY = "{count} of its last {total} sessions had recurrence"
    TRIAL_HELPFUL = "helpful"

    # Drift.
    OLD_FACT = "a fact from {date} is over {count} days old"
    NEEDED_FILE_GONE = "a file that its predicate needs is gone"
    NAMED_FILE_GONE = "a file that it names is gone"

    # Votes.
    OTHER_MODEL = "it is for another model"
    MISTAKE_AGAIN = "the mistake happened again"
    USER_DISABLED = "the user disabled it"
    USER_TOOK_BACK = "the user took it back"
    USER_REPEATED = "the user repeated the lesson"
    USER_OBJECTED = "the user objected to what it led to"
    USER_CORRECTED = "the user corrected the agent"
    DID_NOT_COME_UP = "its situation did not come up"
    WENT_WELL = "its situation came up, and nothing went wrong"
    HOOK_DENIED = "its hook denied the mistake"
    TROUBLED_CALL = "a call that it matched was part of an error cluster or a takeover"
    TROUBLED_SESSION = "the session had an error cluster or a takeover"
    OBEYING_FAILED = "the program that it asks for could not be run"
    SAID_BEFOREHAND = "the user said it in the opening prompt"
    UNREAD_SESSION = "no classifier has read the session"
    TRACE_GAP = "the trace has a gap"

    # Upkeep.
    NAME_TAKEN = "its name was taken"
    GOT_REMOTE = "its repository has a remote now"
    PROJECT_JOINED = "its project has another name now"
    MISFILED = "it was filed under the wrong project"
    TEXT_LOST = "its approved text was lost"
    DECISIONS_LOST = "its latest decisions may have been lost"

    #: Any other text, such as a plugin's own. It does not travel.
    OTHER = "other"

    def cause(self, *, note: str = "", **slots: object) -> str:
        """The stored form."""
        return self.format(note=f": {note}" if note else "", **slots)


class Cause(NamedTuple):
    reason: Reason
    #: The id of the other entry that it names, if any.
    entry: str = ""
    #: The part that may leave this machine.
    phrase: str = ""


_SLOTS = {
    "count": r"\d+",
    "total": r"\d+",
    "date": r"[\d-]+",
    "event": "[a-z]+",
    "entry": "(?P<entry>[0-9a-f]{12})",
    "note": "(?P<note>[: ].*)?",
}


@lru_cache(maxsize=1024)
def read_cause(stored: str) -> Cause:
    # Version 0.1.0 sent a second win to other machines as only the name of its event.
    if stored == "keep":
        return Cause(Reason.WON_AGAIN, phrase=stored)
    for reason in Reason:
        if "{" not in reason:
            if stored == reason:
                return Cause(reason, phrase=stored)
        elif found := _pattern(reason).fullmatch(stored):
            slots = found.groupdict("")
            return Cause(reason, slots.get("entry", ""), stored.removesuffix(slots.get("note", "")))
    return Cause(Reason.OTHER)


@cache
def _pattern(reason: Reason) -> re.Pattern[str]:
    return re.compile(reason.format_map(_SLOTS), re.DOTALL)
