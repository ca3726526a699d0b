"""The ledger of model calls: what they cost, and which models have been failing."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import takewhile
from typing import NamedTuple

from rematch_core.base.files import Json
from rematch_core.services.model_errors import CapReached, Cause
from rematch_core.store.database import Schema, Store

#: A day, in seconds.
DAY = 24 * 3600
#: After this many failures in a row the fault is the model's, and not one session's.
_FAILURES_TO_REST = 3
_REST_SECONDS = 1800
#: After an outage the wait is as long as the outage has lasted, within these bounds, so it doubles.
_SHORTEST_WAIT = 300
_LONGEST_WAIT = 3600

#: It names no session, so forgetting one gives no tokens back, and it holds no text from one.
LEDGER = Schema(
    "models",
    [
        [
            """CREATE TABLE model_calls (
                id INTEGER PRIMARY KEY, at REAL, purpose TEXT, route TEXT, tokens INTEGER,
                outcome TEXT)""",
            "CREATE INDEX model_calls_by_time ON model_calls (at)",
        ],
        ["CREATE TABLE agreed_calls (call INTEGER PRIMARY KEY)"],
    ],
)


class Rest(NamedTuple):
    """A model is left alone until this time, because of its last call's outcome."""

    until: float
    outcome: str


class ChargedCall(NamedTuple):
    """A model call, as the ledger lists it."""

    id: int
    at: float
    purpose: str
    route: str
    tokens: int
    outcome: str


def charged_calls(store: Store) -> list[ChargedCall]:
    """Every model call that has been made from this root, oldest first."""
    store.ensure(LEDGER)
    rows = store.execute(f"SELECT {', '.join(ChargedCall._fields)} FROM model_calls ORDER BY id")
    return list(map(ChargedCall._make, rows))


class Reservation(NamedTuple):
    call: int | None
    tokens: int
    agreed: bool


class Ledger:
    """Any thread may use it."""

    def __init__(self, store: Store, daily_tokens: int, agreed_tokens: int) -> None:
        store.ensure(LEDGER)
        self._store = store
        self._owner = threading.current_thread()
        self._daily_tokens = daily_tokens
        self._agreed_left = agreed_tokens
        self._lock = threading.Lock()

    def spent(self) -> int:
        """Tokens charged to the daily cap in the last 24 hours."""
        with self._connection() as store:
            return _spent(store)

    def calls(self) -> list[Json]:
        query = (
            "SELECT at, purpose, route, tokens, outcome FROM model_calls WHERE at > ? "
            "ORDER BY id DESC"
        )
        with self._connection() as store:
            return [dict(row) for row in store.execute(query, time.time() - DAY)]

    def rest(self, route: str) -> Rest | None:
        now = time.time()
        query = (
            "SELECT at, outcome FROM model_calls WHERE route = ? AND at BETWEEN ? AND ? "
            "ORDER BY id DESC"
        )
        with self._connection() as store:
            calls = store.execute(query, route, now - DAY, now + _SHORTEST_WAIT).fetchall()
        # A call that is still running has not failed.
        ended = [call for call in calls if call["outcome"] != "unfinished"]
        outages = list(takewhile(lambda call: call["outcome"] in tuple(Cause), ended))
        failures = list(takewhile(lambda call: call["outcome"] != "ok", ended))
        if outages:
            lasted = outages[0]["at"] - outages[-1]["at"]
            wait = min(max(lasted, _SHORTEST_WAIT), _LONGEST_WAIT)
        elif sum(call["outcome"] not in tuple(Cause) for call in failures) >= _FAILURES_TO_REST:
            wait = _REST_SECONDS
        else:
            return None
        rest = Rest(ended[0]["at"] + wait, ended[0]["outcome"])
        return rest if now < rest.until else None

    def reserve(self, route: str, purpose: str, tokens: int, share: float) -> Reservation:
        """Charge the most that the call can cost, so that one that is killed halfway
        stays paid for.
        """
        with self._connection() as store, store.transaction(), self._lock:
            agreed = tokens <= self._agreed_left
            if not agreed:
                self._check_cap(_spent(store), tokens, share)
            query = "INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, 'unfinished')"
            call = store.execute(query, time.time(), purpose, route, tokens).lastrowid
            if agreed:
                store.put("agreed_calls", call=call)
                self._agreed_left -= tokens
        return Reservation(call, tokens, agreed)

    def settle(self, reservation: Reservation, reported: int | None, outcome: str) -> None:
        """Charge what was reported, or else what was reserved."""
        tokens = reservation.tokens if reported is None else reported
        if reservation.agreed:
            with self._lock:
                self._agreed_left += reservation.tokens - tokens
        query = "UPDATE model_calls SET at = ?, tokens = ?, outcome = ? WHERE id = ?"
        with self._connection() as store:
            store.execute(query, time.time(), tokens, outcome, reservation.call)

    def _check_cap(self, spent: int, tokens: int, share: float) -> None:
        cap = self._daily_tokens
        if spent + tokens > cap * share:
            kept = ", and a quarter is kept for live sessions" if share < 1 else ""
            raise CapReached(
                f"The daily cap is reached: {spent:,} of {cap:,} tokens are spent{kept}."
            )

    @contextmanager
    def _connection(self) -> Iterator[Store]:
        """A SQLite connection belongs to the thread that opened it."""
        if threading.current_thread() is self._owner:
            yield self._store
        else:
            with closing(Store(self._store.root)) as store:
                yield store


def _spent(store: Store) -> int:
    query = "SELECT sum(tokens) FROM model_calls WHERE at > ? AND id NOT IN agreed_calls"
    return store.value(query, time.time() - DAY) or 0
