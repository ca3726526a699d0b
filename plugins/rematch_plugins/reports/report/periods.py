"""Days, weeks or months: whichever gives a chart a readable number of bars."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

MOST = 30


class Periods:
    """The periods from the first of `times` to the last, in local time.

    Of more than `MOST` months, the latest.
    """

    def __init__(self, times: Sequence[float]) -> None:
        self.unit = "day"
        self.starts: list[date] = []
        if times:
            self._span(date.fromtimestamp(min(times)), date.fromtimestamp(max(times)))
        self._edges = [datetime.combine(start, time.min).timestamp() for start in self.starts]

    def position(self, at: float) -> int:
        """Negative for a time before the first period."""
        return bisect_right(self._edges, at) - 1

    def _span(self, first: date, last: date) -> None:
        monday = first - timedelta(first.weekday())
        if (last - first).days < MOST:
            self.starts = [first + timedelta(days) for days in range((last - first).days + 1)]
        elif (last - monday).days < 7 * MOST:
            self.unit = "week"
            self.starts = [
                monday + timedelta(days) for days in range(0, (last - monday).days + 1, 7)
            ]
        else:
            self.unit = "month"
            months = range(12 * first.year + first.month - 1, 12 * last.year + last.month)
            self.starts = [date(month // 12, month % 12 + 1, 1) for month in months[-MOST:]]
