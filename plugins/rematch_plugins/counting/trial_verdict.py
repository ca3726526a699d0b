"""A test that stays valid however often it is looked at.

Each session goes without the entry on the toss of a fair coin. If the entry does nothing, then a session with the
mistake is as likely to be of one kind as of the other. Betting on "without" at any fixed odds is then a fair game, and
by Ville's inequality the stake ever grows twentyfold in at most one trial out of twenty.
"""

from collections.abc import Iterable

THRESHOLD = 20
#: The bet is spread over these chances that a mistake falls in a session without the entry.
_CHANCES = (0.65, 0.75, 0.85, 0.95)
#: An effect worth having shows long before this many mistakes, or this many sessions.
MOST_MISTAKES, MOST_SESSIONS = 60, 400

HELPFUL, HARMFUL, NO_EFFECT, RUNNING = "helpful", "harmful", "no effect found", "running"


def stake(for_it: int, against_it: int) -> float:
    return sum((2 * chance) ** for_it * (2 - 2 * chance) ** against_it for chance in _CHANCES) / len(_CHANCES)


def verdict(outcomes: Iterable[tuple[bool, bool]]) -> str:
    """`outcomes` holds, for each session in turn, whether it had the entry and whether it had the mistake."""
    without = with_it = 0
    for sessions, (offered, mistake) in enumerate(outcomes, 1):
        if mistake:
            without, with_it = without + (not offered), with_it + offered
            if stake(without, with_it) >= THRESHOLD:
                return HELPFUL
            if stake(with_it, without) >= THRESHOLD:
                return HARMFUL
        if without + with_it >= MOST_MISTAKES or sessions >= MOST_SESSIONS:
            return NO_EFFECT
    return RUNNING
