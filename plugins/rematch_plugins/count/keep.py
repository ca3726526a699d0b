"""The default keep policy."""

from collections import Counter
from collections.abc import Sequence

from rematch_core.api import Standing

CLEAN_TO_KEEP = 4
STRIKES_TO_RETIRE = 2
#: A kept entry is retired by this many strikes among this many of its latest matches.
WATCH_STRIKES, WATCH_MATCHES = 4, 20


def verdict(votes: Sequence[str]) -> tuple[Standing, str]:
    """Where a run of votes, oldest first, leaves a new entry, and why."""
    counts: Counter[str] = Counter()
    kept = False
    for position, vote in enumerate(votes, 1):
        counts[vote] += 1
        if kept:
            strikes = sum(recent != "clean" for recent in votes[max(0, position - WATCH_MATCHES) : position])
            if strikes >= WATCH_STRIKES:
                return "failed", f"{strikes} strikes in its last {min(position, WATCH_MATCHES)} matches"
        elif vote != "clean" and counts[vote] >= STRIKES_TO_RETIRE:
            return "failed", f"{STRIKES_TO_RETIRE} sessions with {vote}"
        kept = kept or counts["clean"] >= CLEAN_TO_KEEP
    return ("kept", f"{CLEAN_TO_KEEP} clean sessions") if kept else ("provisional", "a vote was replaced")
