"""What `report` and `why` read: this machine's indexes, or the lake's, in one shape."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Protocol

from typer import Option

from rematch_core.api import (
    FLAGGED,
    OWN_HARNESS,
    App,
    Ballot,
    EntryState,
    Json,
    Row,
    Schema,
    apply_row,
    by_thread,
    pseudonym,
)

FromLake = Annotated[bool, Option("--lake", help="Answer from the lake, for every machine in it.")]
Machine = Annotated[
    str | None,
    Option("--machine", metavar="ID", help="Answer from the lake, for this machine only."),
]

#: How many of an entry's latest votes a report shows.
RECENT_VOTES = 24
#: The year 3000, beyond which Windows cannot show a time.
LAST_TIME = 32_503_680_000
#: The step that searches sessions for corrections.
_FLAG_STEP = "flag"

#: The entries that have votes.
VOTED = "SELECT entry FROM entries e WHERE EXISTS (SELECT 1 FROM votes WHERE entry = e.entry)"

#: Mistakes and opportunities before each entry. `stamp` changes with whatever they were worked out
#: from.
BASELINES = Schema(
    "baselines",
    [
        [
            "CREATE TABLE baselines (entry TEXT PRIMARY KEY, stamp TEXT, mistakes INTEGER, "
            "opportunities INTEGER)"
        ]
    ],
)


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


class SessionCounts(NamedTuple):
    """A session, with the number of its corrections and of those that no model has confirmed."""

    session: str
    started: float
    harness: str
    branch: str
    #: False until it has been searched for corrections.
    read: bool
    corrections: int
    unconfirmed: int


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
    before: tuple[int, int] = (0, 0)
    #: In the lake, the machine that it is on.
    machine: str = ""


class Ledger(Protocol):
    @property
    def machines(self) -> Sequence[str]:
        """The ids of the machines that it speaks for; empty for this machine's own indexes."""

    def histories(self) -> list[EntryHistory]: ...
    def standing(self, entry: EntryHistory) -> tuple[Counter[str], Json, list[Ballot]]:
        """How many threads cast each vote, the rate of mistakes among them, and the
        latest ballots.
        """

    def session_counts(self) -> list[SessionCounts]: ...
    def repeats(self) -> list[Repeat]:
        """The most repeated first."""

    def calls(self) -> list[tuple[float, str, int, str]]:
        """Each model call's time, purpose, tokens and outcome."""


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
        if (
            cast.ballot.vote != "unmeasured"
            or old.machine == cast.machine
            or old.ballot.vote == "none"
        ):
            latest[voter] = cast
    return by_thread(cast.ballot for cast in latest.values() if cast.ballot.at >= since)


def session_counts(app: App) -> list[SessionCounts]:
    """The hosts' sessions. A report of a failure corrects nothing."""
    rows = app.store.execute(
        """SELECT session, started, harness, branch,
            found IS NOT NULL OR EXISTS (SELECT 1 FROM progress p WHERE p.session = s.session
            AND step = ?),
            coalesce(found, 0), coalesce(unconfirmed, 0)
        FROM sessions s LEFT JOIN (
            SELECT session, count(*) AS found, sum(kind = ? AND lesson = '') AS unconfirmed
            FROM redirects WHERE kind != 'failure' GROUP BY session) USING (session)
        WHERE harness != ?""",
        *(_FLAG_STEP, FLAGGED, OWN_HARNESS),
    )
    return list(map(SessionCounts._make, rows))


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
