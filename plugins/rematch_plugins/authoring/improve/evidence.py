"""What stored sessions hold against a skill."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from rematch_core.api import (
    App,
    EntryState,
    Evidence,
    Input,
    Matcher,
    Record,
    Redirect,
    Session,
    ToolCall,
    Traces,
)
from rematch_plugins.authoring.usage import opened_skills
from rematch_plugins.kit.pool import mapper

#: A correction is put down to a skill if it is among this many inputs after the skill was opened.
_INPUTS_AFTER_OPENING = 2
_MOST = 8


@dataclass(frozen=True)
class Correction:
    evidence: Evidence
    text: str
    #: It repeats the skill's lesson or objects to its effect, and did not only come after it was
    #: opened.
    tied: bool
    #: It is known to hold beyond its task.
    lasting: bool


@dataclass
class Case:
    corrections: list[Correction] = field(default_factory=list)
    #: Calls that matched its `mistake`.
    calls: list[tuple[Evidence, ToolCall]] = field(default_factory=list)
    #: The number of sessions that voted recurrence or harm.
    strikes: int = 0

    @property
    def evidence(self) -> list[Evidence]:
        return [
            *(correction.evidence for correction in self.corrections),
            *(item for item, _ in self.calls),
        ]


def gather(app: App, name: str, state: EntryState | None, sessions: Sequence[Session]) -> Case:
    """The latest evidence. What an entry was born from is no evidence against it."""
    redirects = {r.record: r for r in app.redirects.all() if not state or r.at > state.created}
    tied = [
        r for r in redirects.values() if state and (r.lesson == state.id or state.id in r.concerns)
    ]
    with_redirects = {redirect.session for redirect in redirects.values()}
    searched = [session for session in sessions if session.key in with_redirects]
    with mapper(len(searched), sum(session.size for session in searched)) as each:
        found = each(
            partial(_inputs_after_opening, app.traces, name), [session.key for session in searched]
        )
        after = {record for records in found for record in records}
    chosen = {r.record: r for r in (*tied, *(r for r in redirects.values() if r.record in after))}
    case = Case([_correction(app, r, state, tied=r in tied) for r in list(chosen.values())[:_MOST]])
    if state:
        # A disable is a vote with no session.
        strikes = [
            b
            for b in app.votes.of(state)
            if b.vote in ("recurrence", "harm") and app.sessions.get(b.voter)
        ]
        mistake = Matcher(app.library.report(state, state.last_good).mistake)
        case.strikes = len(strikes)
        if mistake.describes_calls:
            for ballot in strikes[-_MOST:]:
                calls = (
                    r
                    for r in app.trace_to_send(ballot.voter)
                    if isinstance(r, ToolCall) and r.id and r.at >= ballot.at
                )
                case.calls += [
                    (Evidence(ballot.voter, c.id), c) for c in calls if mistake.matches(c)
                ][:1]
    return case


def _correction(
    app: App, redirect: Redirect, state: EntryState | None, *, tied: bool
) -> Correction:
    text = app.traces.quote(redirect.session, redirect.record)
    rule = Input(text=text).rule
    lasting = bool(rule) or redirect.durable or bool(state and redirect.lesson == state.id)
    return Correction(Evidence(redirect.session, redirect.record), rule or text, tied, lasting)


def _inputs_after_opening(traces: Traces, name: str, session: str) -> list[str]:
    return list(_following(traces.read(session), name))


def _following(records: Iterator[Record], name: str) -> Iterator[str]:
    left = 0
    for record in records:
        if left and isinstance(record, Input) and record.human is True and not record.agent:
            left -= 1
            yield record.id
        if name in opened_skills(record):
            left = _INPUTS_AFTER_OPENING
