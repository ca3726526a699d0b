"""Running a session's hooks."""

import json
import time
from collections.abc import Iterator, Sequence, Set
from functools import partial
from typing import Any

from rematch_core.base.files import Json
from rematch_core.base.root import Root
from rematch_core.declarations import load_target
from rematch_core.entries.modes import Effect, Event, Handler, HookContext
from rematch_core.session.snapshot import Offered, Snapshot
from rematch_core.traces.records import End, Start

#: Hooks that have not had their turn by then are skipped for this event; hosts stop waiting at two
#: seconds.
EVENT_SECONDS = 1.0


class Hooks:
    def __init__(self, root: Root, delivered: Set[str]) -> None:
        self._root = root
        self._delivered = delivered
        self._handlers: dict[tuple[str, str], Handler] = {}
        self._listeners: dict[str, list[tuple[Offered, Handler]]] | None = None
        self._modes: dict[str, Json] = {}
        self._entries: Sequence[Offered] = ()
        self._prepared: dict[str, list[Any]] = {}

    def load(self, snapshot: Snapshot, entries: Sequence[Offered]) -> None:
        self._modes = snapshot.modes
        self._entries = entries
        self._prepared = {}
        self._listeners = None

    def run(self, event: Event) -> Iterator[tuple[Offered, Effect]]:
        # A session's start and end may each be a short process, which should not pay for compiling
        # the hooks.
        if self._listeners is None and not isinstance(event, Start | End):
            self._listeners = self._compile()
        deadline = time.monotonic() + EVENT_SECONDS
        for entry, handler in (self._listeners or {}).get(event.kind, ()):
            try:
                if effect := handler(event):
                    yield entry, effect
            except Exception as error:
                self._root.log_crash(f"hook {entry.name}", error)
            if time.monotonic() > deadline:
                self._root.log(
                    f"hooks after {entry.name} were skipped for one event, "
                    "which had run out of time"
                )
                return

    def _compile(self) -> dict[str, list[tuple[Offered, Handler]]]:
        """A hook that has not changed keeps its handler, and so its memory of the session."""
        known = self._handlers
        self._handlers = {}
        listeners: dict[str, list[tuple[Offered, Handler]]] = {}
        for entry in (entry for entry in self._entries if entry.hook):
            name = entry.hook["mode"]
            key = (entry.id, entry.revision)
            mode = self._modes[name]
            context = HookContext(self._delivered, partial(self._read_prepared, name))
            try:
                self._handlers[key] = known.get(key) or load_target(mode["handler"])(
                    entry.hook["settings"], context
                )
            except Exception as error:
                self._root.log_crash(f"hook {entry.name}", error)
                continue
            for kind in mode["listens"]:
                listeners.setdefault(kind, []).append((entry, self._handlers[key]))
        return listeners

    def _read_prepared(self, mode: str) -> list[Any]:
        if mode not in self._prepared:
            paths = [
                entry.prepared_file(self._root, mode) for entry in self._entries if entry.folder
            ]
            self._prepared[mode] = [
                json.loads(path.read_bytes()) for path in paths if path.exists()
            ]
        return self._prepared[mode]
