"""Whether an entry made a difference: pure functions of its votes, and of earlier sessions."""

import math
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from rematch_core.api import Ballot, pseudonym


class Effect(StrEnum):
    TOO_EARLY = "too-early"
    NO_OBJECTION = "no-objection"
    HELPED = "helped"
    IGNORED = "ignored"


class Rate(NamedTuple):
    """Of the sessions in which the situation came up, those with the mistake."""

    mistakes: int = 0
    opportunities: int = 0

    @property
    def share(self) -> float:
        return self.mistakes / self.opportunities if self.opportunities else 0.0


# Sessions come in runs of similar work, so a mistake's rate drifts with no help. In real histories
# it often halves, beyond any doubt that a test of independent sessions would leave. The fall must
# therefore be steep as well as unlikely. These values are set by the placebo benchmark.
_STEEP_FALL = 1 / 5
_LOG_ODDS = 3.25
#: Four clean sessions prove nothing, whatever came before.
_FEWEST_BEFORE = 3
_FEWEST_AFTER = 5
#: A mistake whose rate in the last opportunities before the entry was this low had stopped already.
_LAST_STRETCH = 15
_STOPPED = 1 / 3

FEWEST_FOR_A_VERDICT = 4
#: Recurrences are looked for among this many of the latest votes.
LATELY = 8
_IGNORED_AT = 2
_RELAPSE_AT = 4
#: A mistake as common as this may yet be shown to have fallen, for this many opportunities.
_COMMON = 0.15
_PATIENCE = 30


class Outcome(NamedTuple):
    effect: Effect = Effect.TOO_EARLY
    before: Rate = Rate()
    after: Rate = Rate()
    #: Recurrences among the latest votes.
    lately: Rate = Rate()


def baseline_of(mistakes: Sequence[bool]) -> Rate:
    """The rate to beat. `mistakes` has an item for each earlier opportunity, oldest first."""
    whole = _rate(mistakes)
    last = _rate(mistakes[-_LAST_STRETCH:])
    return last if last.share <= _STOPPED * whole.share else whole


def assess(
    before: Rate,
    ballots: Iterable[Ballot],
    told_again: Iterable[str] = (),
    *,
    won_trial: bool = False,
) -> Outcome:
    """`told_again` holds the threads in which the user has said the lesson since.

    Saying it out of habit casts no vote. It stands in the way of `helped`, and is no sign of
    `ignored`.
    """
    measured = [ballot for ballot in ballots if _is_opportunity(ballot)]
    wrong = {pseudonym(ballot.thread): ballot.vote == "recurrence" for ballot in measured}
    wrong |= dict.fromkeys(map(pseudonym, told_again), True)
    after = _rate(list(wrong.values()))
    lately = _rate([ballot.vote == "recurrence" for ballot in measured[-LATELY:]])
    if (won_trial or has_fallen(before, after)) and lately.mistakes < _RELAPSE_AT:
        effect = Effect.HELPED
    elif lately.mistakes >= _IGNORED_AT:
        effect = Effect.IGNORED
    elif len(measured) < FEWEST_FOR_A_VERDICT or _may_yet_fall(before, after):
        effect = Effect.TOO_EARLY
    else:
        effect = Effect.NO_OBJECTION
    return Outcome(effect, before, after, lately)


def has_fallen(before: Rate, after: Rate) -> bool:
    if before.opportunities < _FEWEST_BEFORE or after.opportunities < _FEWEST_AFTER:
        return False
    if after.share > _STEEP_FALL * before.share:
        return False
    both = Rate(before.mistakes + after.mistakes, before.opportunities + after.opportunities)
    return _log_likelihood(before) + _log_likelihood(after) - _log_likelihood(both) >= _LOG_ODDS


def _may_yet_fall(before: Rate, after: Rate) -> bool:
    known = before.opportunities >= _FEWEST_BEFORE and before.mistakes > 1
    return known and before.share >= _COMMON and after.opportunities < _PATIENCE


def _log_likelihood(rate: Rate) -> float:
    counts = (rate.mistakes, rate.opportunities - rate.mistakes)
    return sum(count * math.log(count / rate.opportunities) for count in counts if count)


def _rate(mistakes: Sequence[bool]) -> Rate:
    return Rate(sum(mistakes), len(mistakes))


def _is_opportunity(ballot: Ballot) -> bool:
    """A disable casts a vote too, but is no session. Another machine's has only a pseudonym."""
    if ballot.vote != "harm":
        return ballot.vote in ("clean", "recurrence")
    if ballot.voter.startswith("disable-"):
        return False
    return ballot.voter != pseudonym(f"disable-{ballot.at}")
