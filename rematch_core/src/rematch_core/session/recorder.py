"""A session's live trace, and what it says that the session has already been given."""

import os
import time
from collections.abc import Sequence

from rematch_core.base.root import Root
from rematch_core.traces.files import Traces, append, read_part
from rematch_core.traces.records import Delivery, End, Gap, Record, Start, ToolCall
from rematch_core.traces.scrub import Scrubber

#: The worker drops a session from its queue only after far longer than this without a touch.
_QUEUE_SECONDS = 60


class Recorder:
    """Some hosts start and end a session in processes of their own, so the trace is the
    only shared state.
    """

    def __init__(self, root: Root, key: str, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        #: The entries that the conversation holds, by id, with their revisions.
        self.told: dict[str, str] = {}
        self.delivered: set[str] = set()
        self.started = False
        self.model = ""
        self._path = Traces(root).part(key)
        self._marker = root.marker(key)
        self._offset = 0
        self._queued = 0.0
        self._lost = False

    def catch_up(self) -> list[Record]:
        """Take in, and return, what other processes have written."""
        try:
            size = os.stat(self._path).st_size
        except OSError:
            return []
        missed = list(read_part(self._path, self._offset)) if size > self._offset else []
        for record in missed:
            self._note(record)
        self._offset = size
        return missed

    def write(self, records: Sequence[Record]) -> None:
        clean = [self.scrubber.clean(record) for record in records]
        for record in clean:
            self._note(record)
        now = time.time()
        gap = [Gap(at=now)] if self._lost else []
        self._lost = True
        # The marker goes first, so that there is never a trace that the worker does not know of.
        if now - self._queued > _QUEUE_SECONDS:
            self._marker.parent.mkdir(exist_ok=True)
            self._marker.touch()
            self._queued = now
        self._offset += append(self._path, gap + clean)
        self._lost = False

    def forget_context(self) -> None:
        self.told.clear()
        self.delivered.clear()

    def _note(self, record: Record) -> None:
        if isinstance(record, Start):
            if record.source != "resume":
                self.forget_context()
            self.told = dict(record.offered)
            self.started = True
            self.model = record.model or self.model
        elif isinstance(record, Delivery):
            for entry_id in record.withdrawn:
                self.told.pop(entry_id, None)
            self.told.update(record.offered)
            self.delivered.update(record.keys)
        elif isinstance(record, ToolCall) and record.sealed:
            self.scrubber.sealed.add(record.id)
        elif isinstance(record, End):
            self.started = False
