"""What `report` and `why` read: this machine's indexes, or the lake's, in one shape."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Protocol

from typer import Option

from rematch_core.api import (
    App,
    Ballot,
    CorrectionCount,
    EntryState,
    Json,
    Row,
    apply_row,
    by_thread,
    pseudonym,
    replaces_vote,
)
from rematch_plugins.counting.effect import Rate, assess
from rematch_plugins.counting.outcomes import Telling, said, told_again, won_trial
from rematch_plugins.reflection.reflect.progress import HEAR
from rematch_plugins.reports.rates import effect_json

FromLake = Annotated[bool, Option("--lake", help="Answer from the lake, for every machine in it.")]
Machine = Annotated[
    str | None,
    Option("--machine", metavar="ID", help="Answer from the lake, for this machine only."),
]

#: How many of an entry's latest votes a report shows.
RECENT_VOTES = 24
#: The year 3000, beyond which Windows cannot show a time.
LAST_TIME = 32_503_680_000


class Transition(NamedTuple):
    """A journal row other than a vote, with what the entry was after it."""

    at: float
    event: str
    by: str
    cause: str
    status: str
    name: str
    branch: str
    #: Sessions before this time do not vote.
    since: float

    def as_json(self) -> Json:
        return {
            "at": self.at,
            "event": self.event,
            "by": self.by,
            "cause": self.cause,
            "status": self.status,
        }


class Cast(NamedTuple):
    """A vote's journal row."""

    at: float
    cause: str
    ballot: Ballot
    machine: str


class Repeat(NamedTuple):
    """A correction that was made more than once."""

    quote: str
    times: int
    branches: int
    first: float
    last: float
    #: The id of the entry that holds its lesson, if one does.
    lesson: str


@dataclass
class EntryHistory:
    """One entry's past."""

    id: str
    kind: str
    origin: str
    transitions: list[Transition]
    description: str = ""
    #: Mistakes and opportunities before it, if they have been worked out.
    before: Rate = field(default_factory=Rate)
    #: In the lake, the machine that it is on.
    machine: str = ""
    tellings: list[Telling] = field(default_factory=list)

    def progress(self, ballots: Iterable[Ballot]) -> Json:
        """What `Progress` gives, as far as a journal shows it."""
        created = self.transitions[0].at
        since = self.transitions[-1].since
        trials = [(step.at, step.cause) for step in self.transitions if step.event == "trial"]
        again = told_again(self.tellings, created, since)
        outcome = assess(self.before, ballots, again, won_trial=won_trial(trials, since))
        return {
            "effect": effect_json(outcome),
            "said": said(self.tellings, created)._asdict(),
            "saves": 0,
            "advice": "",
        }


class Ledger(Protocol):
    @property
    def machines(self) -> Sequence[str]:
        """The ids of the machines that it speaks for; empty for this machine's own indexes."""

    def histories(self) -> list[EntryHistory]: ...
    def standing(self, entry: EntryHistory) -> tuple[Counter[str], Json, list[Ballot]]:
        """How many threads cast each vote, the entry's progress, and the latest ballots."""

    def session_counts(self) -> list[CorrectionCount]: ...
    def repeats(self) -> list[Repeat]:
        """The most repeated first."""

    def calls(self) -> list[tuple[float, str, int, str]]:
        """Each model call's time, purpose, tokens and outcome."""

    def additions(self) -> Json:
        """What hooks have added to sessions, by mode."""


class Lake(Ledger, Protocol):
    """What a provider of the kind `lake` opens."""

    def casts(self, entry: str) -> list[Cast]: ...
    def quotes(self, entry: str, until: float) -> list[Json]:
        """The evidence: `at`, `session` and `text`, which is empty unless the export
        asked for quotes.
        """


def plausible(at: float) -> float:
    """Hosts' files can hold any time.

    One that no calendar can show becomes 0, which means unknown.
    """
    return float(at) if 0 <= at < LAST_TIME else 0.0


def replay(rows: Iterable[Row]) -> Iterator[tuple[Row, EntryState, Transition]]:
    """Each row that is no vote and leaves its entry in being.

    An entry's state is one object, changed in place.
    """
    states: dict[str, EntryState | None] = {}
    for row in rows:
        if row.event != "vote":
            state = states[row.entry] = apply_row(states.get(row.entry), row)
            if state:
                after = (state.status, state.name, state.branch, state.since)
                yield row, state, Transition(row.at, row.event, row.actor, row.cause, *after)


def counted(casts: Iterable[Cast], since: float) -> list[Ballot]:
    """The ballots that stand after these rows, by the journal's rules."""
    latest: dict[str, Cast] = {}
    for cast in casts:
        old = latest.get(voter := pseudonym(cast.ballot.voter), cast)
        if replaces_vote(cast.ballot.vote, cast.machine, old.ballot.vote, old.machine):
            latest[voter] = cast
    return by_thread(cast.ballot for cast in latest.values() if cast.ballot.at >= since)


def session_counts(app: App) -> list[CorrectionCount]:
    return app.redirects.counts(HEAR)


def group_repeats(rows: Iterable[Sequence[Any]]) -> list[Repeat]:
    """Each row is a correction: its group, time, branch, lesson and text.

    A group is quoted by its latest.
    """
    groups = defaultdict(list)
    for group, *correction in rows:
        groups[group].append(correction)
    found = []
    for members in groups.values():
        times, branches, lessons, texts = zip(*sorted(members, reverse=True), strict=True)
        quote, lesson = (next(filter(None, values), "") for values in (texts, lessons))
        found.append(Repeat(quote, len(times), len(set(branches)), times[-1], times[0], lesson))
    return sorted(
        (repeat for repeat in found if repeat.times > 1),
        key=lambda repeat: (-repeat.times, -repeat.last),
    )
