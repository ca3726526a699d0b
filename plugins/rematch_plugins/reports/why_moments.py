"""Times as `why` prints them and as `--asof` reads them. Whatever is printed can be pasted."""

import math
import re
from datetime import datetime, time

from rematch_core.api import RematchError

_CLOCK = re.compile(r"[Tt ]\d\d(:?\d\d)?(:?\d\d)?([.,]\d+)?")


def stamp(at: float) -> str:
    """With no space, for the shell's sake, and with the zone only in the hour that a clock change repeats."""
    moment = datetime.fromtimestamp(math.floor(at))
    return (moment.astimezone() if moment.fold else moment).isoformat()


def last_instant(text: str) -> float:
    """The end of the day, hour, minute or second that `text` names. A time with no zone is local."""
    text = text.strip()
    try:
        if re.fullmatch(r"\d{9,11}(\.\d*)?", text):
            start, length = float(text), 0 if "." in text else 1
        elif clock := _CLOCK.search(text):
            start = datetime.fromisoformat(text).timestamp()
            length = 0 if clock[3] else 1 if clock[2] else 60 if clock[1] else 3600
        else:
            return datetime.combine(datetime.fromisoformat(text), time.max).timestamp()
    except (ValueError, OverflowError):
        raise RematchError(f"{text!r} is not a time. Write 2027-01-02, 2027-01-02T15:04:05 or epoch seconds.") from None
    return math.nextafter(start + length, -math.inf) if length else start
