"""What reflection has found in sessions.

Flaggers, classifiers, editors and counters meet through these records.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rematch_core.store.database import Store
from rematch_core.traces.files import OWN_HARNESS
from rematch_core.traces.records import Abort, Input, Record, Reply, Start, ToolCall
from rematch_core.traces.resends import Attempt
from rematch_core.traces.summary import Session

#: The kind of a redirect that no classifier has read.
FLAGGED = "flagged"
#: The name under which counting keeps its progress. A new reading reopens it, and any step named
#: `count:...`.
COUNT_STEP = "count"


@dataclass
class Redirect:
    """A human input that corrects the agent, or may. Its text stays in the trace."""

    #: The input's id. A fork's copy has the same one, so it is stored once.
    record: str
    session: str
    branch: str
    at: float
    #: The flagger's score.
    score: float = 0.0
    #: `flagged` until a classifier has given it a class.
    kind: str = FLAGGED
    durable: bool = False
    #: "repository" or "user".
    about: str = ""
    #: The offered entries that the classifier ties it to.
    concerns: Sequence[str] = ()
    #: The entry that holds its lesson.
    lesson: str = ""


class CorrectionCount(NamedTuple):
    """A host's session, with the number of its corrections."""

    session: str
    started: float
    harness: str
    branch: str
    #: False until it has been searched for corrections.
    read: bool
    corrections: int
    #: Those that no model has confirmed, and no entry holds.
    unconfirmed: int


@dataclass(frozen=True)
class Exchange:
    """A human input with what surrounds it."""

    input: Input
    #: The session's first input, which corrects nothing.
    opening: bool
    #: The end of the agent's last message.
    prev: str
    #: The user had just stopped the agent or rejected a call.
    interrupted: bool
    #: The calls since the previous input, and up to the next.
    before: list[ToolCall]
    after: list[ToolCall] = field(default_factory=list)
    #: Where the session began.
    cwd: str = ""
    #: The ids of the other times that this prompt was sent, after an abort or within moments.
    resends: list[str] = field(default_factory=list)


def exchanges(records: Iterable[Record]) -> Iterator[Exchange]:
    """Only what a human is known to have typed, and a resent prompt once.

    Each is yielded when it is complete.
    """
    # `status` imports this module, and must start quickly
    from rematch_core.base.redact import redact

    waiting: Exchange | None = None
    calls: list[ToolCall] = []
    cwd = ""
    prev = ""
    interrupted = False
    opening = True
    attempt = Attempt()
    for record in records:
        attempt.note(record)
        if isinstance(record, ToolCall):
            calls.append(record)
            interrupted = interrupted and bool(record.agent)
            opening = False
        elif record.agent:
            continue
        elif isinstance(record, Start):
            cwd = cwd or record.cwd
        elif isinstance(record, Reply):
            prev = record.text
            interrupted = False
            opening = False
        elif isinstance(record, Abort):
            interrupted = True
        elif isinstance(record, Input) and record.human is True and record.id:
            # The trace may have been stored under fewer rules, and readers cut these texts short.
            record.text = redact(record.text)
            is_resend = attempt.is_resent_by(record)
            attempt = Attempt(record)
            if waiting and is_resend:
                waiting = _with_resend(waiting, record)
                interrupted = False
                continue
            if waiting:
                yield waiting
            # Two inputs in a row answer the same calls.
            before = calls or (waiting.before if waiting else [])
            waiting = Exchange(
                record,
                opening,
                redact(prev),
                interrupted or record.how == "rejection",
                before,
                cwd=cwd,
            )
            calls = waiting.after
            interrupted = False
            opening = False
    if waiting:
        yield waiting


def _with_resend(exchange: Exchange, again: Input) -> Exchange:
    """The first sending keeps its id, unless the user changed the words."""
    if again.text.split() == exchange.input.text.split():
        return replace(exchange, resends=[*exchange.resends, again.id])
    return replace(exchange, input=again, resends=[*exchange.resends, exchange.input.id])


@dataclass(frozen=True)
class Question:
    """What a `classifier` provider is given.

    Its target is `(Asker, Question) -> Iterable[Reading]`.
    """

    #: The prompts to read, opening ones too, from one or more sessions.
    follow_ups: Sequence[Exchange]
    #: The session's opening prompt, if it is not among them.
    task: str = ""
    #: The trigger line of each offered entry, by its id.
    entries: Mapping[str, str] = field(default_factory=dict)
    #: The session's calls, when only a reader can tell whether some entry's situation came up.
    #: Otherwise None.
    calls: Sequence[ToolCall] | None = None
    #: By each prompt's id: its session, and in how many sessions the same words were typed.
    sessions: Mapping[str, str] = field(default_factory=dict)
    times: Mapping[str, int] = field(default_factory=dict)
    #: The gist of each lesson that is known already, by its id.
    lessons: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Label:
    """A classifier's view of one prompt. With a gist, it is a telling of a lesson."""

    #: "correction", "instruction", "failure", "routine" or "none".
    kind: str
    durable: bool = False
    about: str = ""
    #: The lesson in one English sentence, so that other wordings and languages can be matched with
    #: it.
    gist: str = ""
    #: The offered entry whose lesson it repeats, and those whose effect it objects to.
    repeats: str = ""
    concerns: Sequence[str] = ()
    #: The user's words that show it.
    quote: str = ""
    #: The known lesson that it repeats. Its gist is then empty, unless it adds a condition.
    lesson: str = ""
    #: The known lesson or offered entry that it reverses.
    opposes: str = ""
    #: The prompt's other tellings.
    also: Sequence["Label"] = ()


@dataclass(frozen=True)
class Reading:
    """The answer to one batch of a `Question`."""

    #: By the input's id.
    labels: Mapping[str, Label]
    #: The offered entries whose situation came up.
    situations: Sequence[str] = ()


class Redirects:
    """The stored redirects, and which sessions a classifier has read."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, record: str) -> Redirect | None:
        return next(iter(self._select("record = ?", record)), None)

    def of_session(self, key: str) -> list[Redirect]:
        return self._select("session = ? ORDER BY at", key)

    def all(self) -> list[Redirect]:
        """Newest first."""
        return self._select("1 ORDER BY at DESC")

    def counts(self, step: str) -> list[CorrectionCount]:
        """For each host's session. `step` is the one that searches them; failures are left out."""
        rows = self._store.execute(
            """SELECT session, started, harness, branch,
                found IS NOT NULL OR EXISTS (
                    SELECT 1 FROM progress p WHERE p.session = s.session AND step = ?),
                coalesce(found, 0), coalesce(unconfirmed, 0)
            FROM sessions s LEFT JOIN (
                SELECT session, count(*) AS found, sum(kind = ? AND lesson = '') AS unconfirmed
                FROM redirects WHERE kind != 'failure' GROUP BY session) USING (session)
            WHERE harness != ?""",
            step,
            FLAGGED,
            OWN_HARNESS,
        )
        return list(map(CorrectionCount._make, rows))

    def save(self, redirect: Redirect) -> None:
        self._store.put(
            "redirects", **vars(redirect) | {"concerns": json.dumps(list(redirect.concerns))}
        )
        self._recount(redirect.session)

    def remove(self, redirect: Redirect) -> None:
        self._store.execute("DELETE FROM redirects WHERE record = ?", redirect.record)
        self._recount(redirect.session)

    def save_reading(self, session: Session, situations: Iterable[str]) -> None:
        """Note that a classifier has read the whole session, and the entries whose
        situation it saw come up.
        """
        self._store.put(
            "readings",
            session=session.key,
            size=session.size,
            situations=json.dumps(sorted(situations)),
        )
        self._recount(session.key)

    def situations(self, session: Session) -> set[str] | None:
        """None until a classifier has read the session as it now stands."""
        query = "SELECT situations FROM readings WHERE session = ? AND size = ?"
        stored = self._store.value(query, session.key, session.size)
        return None if stored is None else set(json.loads(stored))

    def _recount(self, key: str) -> None:
        self._store.execute(
            "DELETE FROM progress WHERE session = ? AND step LIKE ?", key, f"{COUNT_STEP}%"
        )

    def _select(self, where: str, *values: object) -> list[Redirect]:
        rows = self._store.execute(f"SELECT * FROM redirects WHERE {where}", *values)
        return [Redirect(**dict(row) | {"concerns": json.loads(row["concerns"])}) for row in rows]
