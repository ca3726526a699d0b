"""The lake's tables.

Every row has every column, so that a reader that guesses types from a sample guesses right.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

from rematch_core.api import Json, Vote
from rematch_plugins.reports.source import LAST_TIME

FORMAT = 1
_VOTES = get_args(Vote)

_CHECKS: dict[str, Callable[[Any], bool]] = {
    "text": lambda value: type(value) is str,
    "count": lambda value: type(value) is int and 0 <= value < 2**53,
    "flag": lambda value: type(value) is bool,
    "time": lambda value: type(value) in (float, int) and 0 <= value < LAST_TIME,
    "vote": lambda value: value in _VOTES,
}
_TYPES: dict[str, type] = {"text": str, "count": int, "flag": bool, "time": float, "vote": str}


@dataclass(frozen=True)
class Table:
    name: str
    #: With `machine`, these columns identify a row.
    key: tuple[str, ...]
    #: Each column's type, after `machine` and `batch`.
    columns: dict[str, str]
    #: A row can be written again, and then that of the highest `batch` holds.
    changes: bool = False

    @property
    def types(self) -> dict[str, type]:
        """The Python type of every column."""
        own = {name: _TYPES[kind] for name, kind in self.columns.items()}
        return {"machine": str, "batch": int, **own}

    def identity(self, row: Json) -> tuple[Any, ...]:
        return tuple([row[name] for name in self.key])

    def check(self, row: Json) -> None:
        for name, kind in self.columns.items():
            if not _CHECKS[kind](row.get(name)):
                raise ValueError(f"`{name}` is missing or is no {kind}")
        if row.get("mistakes", 0) > row.get("opportunities", 0):
            raise ValueError("there are more mistakes than opportunities")


def _table(name: str, key: str, columns: str, *, changes: bool = False) -> Table:
    typed = (column.partition(":") for column in columns.split())
    return Table(
        name, tuple(key.split()), {column: kind or "text" for column, _, kind in typed}, changes
    )


_ROW = "id author clock:time at:time entry"
#: Rows that a profile brings later can belong before one that is written, and change the status
#: after it.
JOURNAL = _table(
    "journal",
    "id",
    f"{_ROW} event actor cause name branch kind origin status since:time data",
    changes=True,
)
VOTES = _table("votes", "id", f"{_ROW} session thread vote:vote cause offered_at:time model")
EVIDENCE = _table("evidence", "entry record", "entry record session at:time added:time")
BASELINES = _table("baselines", "entry", "entry mistakes:count opportunities:count", changes=True)
CALLS = _table("calls", "id", "id:count at:time purpose tokens:count outcome", changes=True)
FORGOTTEN = _table("forgotten", "session", "session")
SESSIONS = _table(
    "sessions",
    "session",
    "session thread harness provider model branch started:time last:time ended:flag prompts:count "
    "tool_calls:count"
    " tool_errors:count aborts:count size:count read:flag corrections:count unconfirmed:count "
    "events_batch:count"
    " traces:flag",
    changes=True,
)
EVENTS = _table(
    "events",
    "session batch position",
    "session position:count at:time kind id agent tool error:flag data",
)
CORRECTIONS = _table(
    "corrections", "record", "record session branch at:time kind lesson repeat", changes=True
)
QUOTES = _table("quotes", "session record", "session record branch at:time text")

#: What `report` and `why` need. Events are for your own queries.
INDEXED = (FORGOTTEN, JOURNAL, VOTES, EVIDENCE, BASELINES, CALLS, SESSIONS, CORRECTIONS, QUOTES)
#: What a forgotten session leaves. Votes and evidence only refer to it, and stay, as they do in the
#: journal.
OF_SESSIONS = (QUOTES, EVENTS, CORRECTIONS, SESSIONS)
#: Once an entry is forgotten: the `status` of its last row, and the `name` in all.
ERASED = "erased"
#: The `kind` of a correction that turned out to be none.
WITHDRAWN = "none"
