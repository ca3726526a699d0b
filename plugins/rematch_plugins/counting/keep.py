"""The keep policies: where an entry's votes leave it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rematch_core.api import Reason, Standing

CLEAN_TO_KEEP = 4
STRIKES_TO_RETIRE = 2
#: A kept entry is retired by this many strikes of one kind among its latest matches.
WATCH_STRIKES = 4
WATCH_MATCHES = 21
_STRUCK = {"harm": Reason.HARMED, "recurrence": Reason.RECURRED}
_STRUCK_LATELY = {"harm": Reason.HARMED_LATELY, "recurrence": Reason.RECURRED_LATELY}


@dataclass(frozen=True)
class Thresholds:
    counts_any_harm: bool
    goes_by_effect: bool
    memory: int = WATCH_MATCHES

    def verdict(self, votes: Sequence[str], *, kept: bool = False) -> tuple[Standing, str]:
        counts: Counter[str] = Counter()
        for position, vote in enumerate(votes, 1):
            counts[vote] += 1
            if vote == "clean":
                kept = kept or counts[vote] >= CLEAN_TO_KEEP
            if vote not in _STRUCK:
                continue
            watched = votes[max(0, position - WATCH_MATCHES) : position]
            if not kept and counts[vote] >= STRIKES_TO_RETIRE:
                return "failed", _STRUCK[vote].cause(count=STRIKES_TO_RETIRE)
            if kept and watched.count(vote) >= WATCH_STRIKES:
                return "failed", _STRUCK_LATELY[vote].cause(count=WATCH_STRIKES, total=len(watched))
        if kept:
            return "kept", Reason.CLEAN_SESSIONS.cause(count=CLEAN_TO_KEEP)
        return "provisional", Reason.VOTE_REPLACED


DEFAULT = Thresholds(counts_any_harm=False, goes_by_effect=True)
STRICT = Thresholds(counts_any_harm=True, goes_by_effect=False)
