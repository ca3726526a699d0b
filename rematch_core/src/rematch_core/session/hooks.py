"""Running a session's hooks."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import partial
from typing import Any

from rematch_core.base.files import Json
from rematch_core.base.root import Root
from rematch_core.declarations import load_target
from rematch_core.entries.modes import Effect, Event, Handler, HookContext, OfferedLesson
from rematch_core.session.crashes import note_crash
from rematch_core.session.numbers import Numbers
from rematch_core.session.snapshot import Offered, Snapshot
from rematch_core.traces.records import End, Record, Start

#: Hooks that have not had their turn by then are skipped for this event; hosts stop waiting at two
#: seconds.
EVENT_SECONDS = 1.0
#: How much of a resumed session is told to the hooks that follow one, and for how long at most.
_RECALLED_RECORDS = 1500
_RECALL_SECONDS = 0.7

_Listeners = dict[str, list[tuple[Offered, Handler]]]


class Hooks:
    def __init__(
        self, root: Root, delivered: Set[str], relative: Callable[[str], str], *, strict: bool
    ) -> None:
        """With `strict`, a hook's crash is raised."""
        self._root = root
        self._delivered = delivered
        self._relative = relative
        self._strict = strict
        self._handlers: dict[tuple[str, str], Handler] = {}
        self._listeners: _Listeners | None = None
        self._modes: dict[str, Json] = {}
        self._entries: Sequence[Offered] = ()
        self._lessons: Sequence[OfferedLesson] = ()
        self._prepared: dict[str, list[Any]] = {}
        self._numbers: dict[str, Numbers] = {}
        self._missed: deque[Record] = deque(maxlen=_RECALLED_RECORDS)

    def load(
        self, snapshot: Snapshot, entries: Sequence[Offered], lessons: Sequence[OfferedLesson]
    ) -> None:
        if (snapshot.modes, entries, lessons) == (self._modes, self._entries, self._lessons):
            return  # the handlers' indexes still hold
        self._modes = snapshot.modes
        self._entries = entries
        self._lessons = lessons
        self._prepared = {}
        self._listeners = None

    def recall(self, records: Iterable[Record]) -> None:
        """Records that another process wrote: before a resume, or for a subagent."""
        self._missed.extend(records)

    def run(self, event: Event) -> Iterator[tuple[Offered, Effect]]:
        if self._listeners is None:
            # A session's start and end may each be a short process, which should not pay for
            # compiling the hooks.
            if isinstance(event, Start | End):
                return
            self._listeners = self._compile()
        if self._missed:
            self._catch_up(self._listeners)
        deadline = time.monotonic() + EVENT_SECONDS
        for entry, handler in self._listeners.get(event.kind, ()):
            if effect := self._call(entry, handler, event):
                yield entry, effect
            if time.monotonic() > deadline:
                self._root.log(
                    f"hooks after {entry.name} were skipped for one event, "
                    "which had run out of time"
                )
                return

    def _catch_up(self, listeners: _Listeners) -> None:
        """What they would have done then is past, so only their memory changes."""
        deadline = time.monotonic() + _RECALL_SECONDS
        while self._missed and time.monotonic() < deadline:
            record = self._missed.popleft()
            for entry, handler in listeners.get(record.kind, ()):
                if self._modes[entry.hook["mode"]].get("recalls"):
                    self._numbers[entry.id].frozen = True
                    self._call(entry, handler, record)
                    self._numbers[entry.id].frozen = False
        self._missed.clear()

    def _call(self, entry: Offered, handler: Handler, event: Event) -> Effect | None:
        try:
            return handler(event)
        except Exception as error:
            self._crashed(entry, error)
            return None

    def _crashed(self, entry: Offered, error: Exception) -> None:
        self._root.log_crash(f"hook {entry.name}", error)
        note_crash(self._root, entry, error)
        if self._strict:
            raise error

    def _compile(self) -> _Listeners:
        """A hook that has not changed keeps its handler, and so its memory of the session."""
        known = self._handlers
        self._handlers = {}
        listeners: _Listeners = {}
        for entry in (entry for entry in self._entries if entry.hook):
            key = (entry.id, entry.revision)
            try:
                self._handlers[key] = known.get(key) or self._make_handler(entry)
            except Exception as error:
                self._crashed(entry, error)
                continue
            for kind in self._modes[entry.hook["mode"]]["listens"]:
                listeners.setdefault(kind, []).append((entry, self._handlers[key]))
        return listeners

    def _make_handler(self, entry: Offered) -> Handler:
        hook = entry.hook
        numbers = self._numbers[entry.id] = Numbers(self._root.run / "numbers" / entry.id)
        prepared = partial(self._read_prepared, hook["mode"])
        context = HookContext(
            self._delivered, prepared, lambda: self._lessons, self._relative, numbers
        )
        make = load_target(self._modes[hook["mode"]]["handler"])
        handler: Handler = make(hook["settings"], context)
        return handler

    def _read_prepared(self, mode: str) -> list[Any]:
        if mode not in self._prepared:
            skills = [entry for entry in self._entries if entry.folder]
            paths = [entry.prepared_file(self._root, mode) for entry in skills]
            self._prepared[mode] = [
                json.loads(path.read_bytes()) for path in paths if path.exists()
            ]
        return self._prepared[mode]
