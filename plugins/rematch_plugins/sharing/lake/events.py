"""Sessions' events, which are most of a lake, in batches that any process can pack."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rematch_core.api import App, Json
from rematch_plugins.kit.pool import open_root
from rematch_plugins.sharing.lake import rows
from rematch_plugins.sharing.lake.files import Packed, pack
from rematch_plugins.sharing.outbound import Outbound

#: An export that is stopped loses the work on this many sessions at most.
_SESSIONS_IN_BATCH = 250
#: A batch is packed in memory, so it ends once its traces are this large.
_BYTES_IN_BATCH = 64 * 1024 * 1024


@dataclass
class Batch:
    number: int
    #: Each session's row, by its key here.
    sessions: dict[str, Json] = field(default_factory=dict)
    size: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.sessions) >= _SESSIONS_IN_BATCH or self.size >= _BYTES_IN_BATCH


def in_batches(sessions: Mapping[str, Json], after: int) -> list[Batch]:
    batches: list[Batch] = []
    for key, row in sessions.items():
        if not batches or batches[-1].is_full:
            batches.append(Batch(after + len(batches) + 1))
        batches[-1].sessions[key] = row
        batches[-1].size += row["size"]
    return batches


class EventPacker:
    def __init__(self, app: App, outbound: Outbound, traces: bool) -> None:
        self._app = app
        self._outbound = outbound
        self._traces = traces

    def __reduce__(self) -> tuple[object, ...]:
        """Another process opens the root for itself."""
        return _packer_of, (self._app.root.path, self._traces)

    def pack(self, batch: Batch) -> Packed:
        app = self._app
        events = (
            event
            for key, row in batch.sessions.items()
            for event in rows.events(app, self._outbound, key, row["session"], traces=self._traces)
        )
        return pack(app.journal.machine, batch.number, events)


@cache
def _packer_of(root: Path, traces: bool) -> EventPacker:
    app = open_root(root)
    return EventPacker(app, Outbound(app), traces)
