"""One line for the user, and never the model, about each thing that came of their words."""

import time
from typing import TYPE_CHECKING

from rematch_core.base.project import SHARED
from rematch_core.session.digest import has_seen, mark_shown
from rematch_core.session.snapshot import Item, Snapshot

if TYPE_CHECKING:
    from rematch_core.session.views import RuntimeView, SessionView

#: Hosts stop waiting for an event at two seconds.
_WAIT_SECONDS = 1.3
_POLL_SECONDS = 0.03
#: For how long after a turn the worker, or its model, may still answer.
_EXPECTED_SECONDS = 180
_MOST_LINES = 5


class Notices:
    """The worker's lines come with the snapshot. The session adds its own with `tell`."""

    def __init__(self, runtime: "RuntimeView", session: "SessionView") -> None:
        self._runtime = runtime
        self._session = session
        self._lines: list[str] = []
        self._items: list[Item] = []
        self._taken: set[str] = set()
        self._read: Snapshot | None = None
        #: The user has asked for something, and is owed an answer.
        self._owed = False
        self._request = ""
        self._expected_until = 0.0

    @property
    def expected(self) -> bool:
        """Whether a line may come soon. A host that can show one at any time asks again then."""
        return time.monotonic() < self._expected_until

    def tell(self, line: str) -> None:
        self._lines = [*self._lines[-_MOST_LINES:], f"rematch: {line}"]

    def owe_answer(self, request: str) -> None:
        """A prompt that is sent again at once was said once, and gets one answer."""
        self._owed = self._owed or request != self._request
        self._request = request

    def expect(self) -> None:
        """The worker has been given something of the user's."""
        self._expected_until = time.monotonic() + _EXPECTED_SECONDS

    def settle(self) -> None:
        """The next prompt has come, so silence about the last one must end."""
        self._collect()
        if self._owed:
            self._owed = False
            self.tell("nothing has come of your last request yet. `rematch status` may say why.")

    def take(self, *, attended: bool, wait: bool = False) -> str:
        """The lines that the user has yet to see; mostly none.

        With `wait`, for the end of a turn, the worker gets a moment to answer what the user asked
        for. Only a person can have seen a line, so otherwise it comes again at the next start.
        """
        self._collect()
        deadline = time.monotonic() + _WAIT_SECONDS
        while wait and attended and self._owed and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            self._collect()
        if not (self._items or self._lines):
            return ""
        shown = self._items[:_MOST_LINES]
        lines = [item.text for item in shown] + self._lines
        self._items = self._items[_MOST_LINES:]
        self._lines = []
        if attended:
            for item in shown:
                mark_shown(self._runtime.root, item, self._session.key)
        return "\n".join(lines)

    def _collect(self) -> None:
        snapshot = self._runtime.snapshot
        if snapshot is self._read:
            return
        self._read = snapshot
        for item in snapshot.digest:
            if item.at_once and item.key not in self._taken and self._is_due(item):
                self._taken.add(item.key)
                self._items.append(item)
                self._owed = self._owed and not item.session

    def _is_due(self, item: Item) -> bool:
        root = self._runtime.root
        if item.session:
            # Another session that starts meanwhile shows it too, which must not use it up.
            return item.session == self._session.key and not has_seen(root, item.key_in_session)
        is_here = item.branch in ("", SHARED, *self._session.project.branches)
        return is_here and self._session.active and not has_seen(root, item.key)
