"""A telling is one typed statement of something lasting.

A lesson is the tellings that one rule would satisfy.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from rematch_core.api import ACTIVE, SHARED, EntryState, Reason


class Kind(StrEnum):
    """Where tellings disagree and are as many, the earlier kind here wins."""

    CORRECTION = "correction"
    INSTRUCTION = "instruction"
    FAILURE = "failure"
    ROUTINE = "routine"


class Source(StrEnum):
    """What found a telling."""

    #: A classifier read the prompt.
    MODEL = "model"
    #: `remember:`, which is stored in the user's own words.
    REMEMBER = "remember"
    #: An entry was made from the prompt with no classifier: by the embedded editor, or in `review`.
    ENTRY = "entry"
    #: Nearly the same words recur in another session. A classifier's reading replaces this.
    WORDS = "words"
    #: A command failed, and the agent fixed it. Nobody typed anything.
    ERROR = "error"


@dataclass(frozen=True)
class Telling:
    lesson: str
    #: The id of the input, or of the call that failed.
    record: str
    session: str
    at: float
    kind: Kind
    source: Source
    #: The user's words that show it.
    quote: str
    gist: str
    #: It was stated as a rule, so once is enough.
    durable: bool = False
    #: These two come from the session's row, so they follow a repository that is joined to another.
    branch: str = ""
    thread: str = ""


@dataclass
class Lesson:
    id: str
    #: Oldest first.
    tellings: list[Telling] = field(default_factory=list)
    #: One for each repository in which it was told, or one in `shared`. Withdrawn ones are here
    #: too.
    entries: list[EntryState] = field(default_factory=list)
    #: It has been compared with the other lessons.
    grouped: bool = False
    #: In how many sessions it had been told when an editor last saw it.
    written: int = 0
    #: The branch in which a telling has since added a condition, or needs an entry of its own.
    changed: str = ""
    #: The editor found it to be about the user, and not about one repository.
    personal: bool = False
    #: In how many sessions it had been told when the user dismissed it.
    dismissed: int = 0

    @property
    def kind(self) -> Kind:
        counts = Counter(telling.kind for telling in self.tellings)
        return max(Kind, key=counts.__getitem__)

    @property
    def gist(self) -> str:
        """The fullest one, since it has the conditions."""
        gists = [told.gist for told in self.tellings if told.source is not Source.WORDS]
        return max(gists or [self.typical.quote], key=lambda gist: (len(gist), gist))

    @property
    def sessions(self) -> int:
        """A session and its forks count once."""
        return len({telling.thread for telling in self.tellings})

    @property
    def branches(self) -> list[str]:
        """Where it was told, the latest first."""
        return list(dict.fromkeys(telling.branch for telling in reversed(self.tellings)))

    @property
    def is_typed(self) -> bool:
        return any(telling.source is not Source.ERROR for telling in self.tellings)

    @property
    def is_verbatim(self) -> bool:
        return any(telling.source is Source.REMEMBER for telling in self.tellings)

    @property
    def is_ripe(self) -> bool:
        """Whether it becomes an entry by itself.

        A routine is often the user's sign of approval, so it never does.
        """
        understood = [telling for telling in self.tellings if telling.source is not Source.WORDS]
        if self.is_verbatim:
            return True
        if self.kind is Kind.ROUTINE:
            return False
        stated = any(telling.durable and telling.kind is not Kind.FAILURE for telling in understood)
        return stated or len({telling.thread for telling in understood}) > 1

    @property
    def branch_to_write(self) -> str:
        """Where it needs an editor. Empty if it needs none."""
        if self.dismissed or not self.is_ripe:
            return ""
        if not self.entries:
            # What an editor passed over is put to it again once it has been said twice as often.
            return self.branches[0] if self.sessions >= 2 * self.written else ""
        if self.written and not self.changed:
            return ""
        branch = self.changed or self.branches[0]
        state = self.entry_in(branch)
        if state is None:
            return self.changed
        return branch if state.live and not state.pinned else ""

    @property
    def waits_for_review(self) -> bool:
        """It was repeated and no entry holds it.

        A dismissed one returns when it has been told twice as often.
        """
        often_enough = self.sessions >= max(2, 2 * self.dismissed)
        return self.is_typed and not self.entries and often_enough

    @property
    def entry(self) -> EntryState | None:
        """The one that stands for the lesson: an active one if there is any."""
        return min(self.entries, key=_preference, default=None)

    def entry_in(self, branch: str) -> EntryState | None:
        """The one that sessions of `branch` are given, or were."""
        found = [state for state in self.entries if state.branch in (branch, SHARED)]
        return min(found, key=_preference, default=None)

    @property
    def typical(self) -> Telling:
        """The latest telling in the words that were used most.

        Of words used as often, the fullest.
        """
        counts = Counter(telling.quote.casefold() for telling in self.tellings)

        def rank(telling: Telling) -> tuple[int, int, float]:
            return counts[telling.quote.casefold()], len(telling.quote), telling.at

        return max(self.tellings, key=rank)


def _preference(state: EntryState) -> tuple[bool, bool, float]:
    """A twin that gave way does not stand for the lesson, so it cannot outlive a decline."""
    return state.standing not in ACTIVE, is_superseded(state), state.created


def is_superseded(state: EntryState) -> bool:
    return state.standing == "retired" and state.reason is Reason.SUPERSEDED
