from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rematch_core.api import Reason, Standing

CLEAN_TO_KEEP = 4
STRIKES_TO_RETIRE = 2
#: A kept entry is retired by this many strikes of one kind among its latest matches. In simulation
#: a window of 20 leaves 4.9% of useless entries kept, against a target of 5%; 21 leaves room on
#: both sides.
WATCH_STRIKES, WATCH_MATCHES = 4, 21
_STRUCK = {"harm": Reason.HARMED, "recurrence": Reason.RECURRED}
_STRUCK_LATELY = {"harm": Reason.HARMED_LATELY, "recurrence": Reason.RECURRED_LATELY}


@dataclass(frozen=True)
class Thresholds:
    counts_any_harm: bool
    memory: int = WATCH_MATCHES

    def verdict(self, votes: Sequence[str], *, kept: bool = False) -> tuple[Standing, str]:
        counts: Counter[str] = Counter()
        for position, vote in enumerate(votes, 1):
            counts[vote] += 1
            if vote == "clean":
                kept = kept or counts[vote] >= CLEAN_TO_KEEP
            elif not kept and counts[vote] >= STRIKES_TO_RETIRE:
                return "failed", _STRUCK[vote].cause(count=STRIKES_TO_RETIRE)
            elif (
                kept
                and votes[max(0, position - WATCH_MATCHES) : position].count(vote) >= WATCH_STRIKES
            ):
                watched = min(position, WATCH_MATCHES)
                return "failed", _STRUCK_LATELY[vote].cause(count=WATCH_STRIKES, total=watched)
        if kept:
            return "kept", Reason.CLEAN_SESSIONS.cause(count=CLEAN_TO_KEEP)
        return "provisional", Reason.VOTE_REPLACED


DEFAULT = Thresholds(counts_any_harm=False)
STRICT = Thresholds(counts_any_harm=True)
