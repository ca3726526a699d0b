"""For a host whose hooks give a tool call no id."""

import os

from rematch_core.api import PROVISIONAL_ID, ToolCall
from rematch_harness_kit.fields import digest_of

#: A call that was aborted never gets its result.
_MOST_OPEN = 200


class CallIds:
    """Provisional ids, which the core swaps for the transcript's once it has been imported."""

    def __init__(self) -> None:
        self._open: dict[str, str] = {}

    def begin(self, call: ToolCall) -> ToolCall:
        """Give the call its id."""
        call.id = PROVISIONAL_ID + os.urandom(8).hex()
        self._open[call.id] = _likeness(call)
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]
        return call

    def finish(self, call: ToolCall) -> str:
        """The id of the latest open call like this one. Empty if there is none.

        Record no result then: only its call says whether an output may be stored.
        """
        wanted = _likeness(call)
        for call_id, likeness in reversed(self._open.items()):
            if likeness == wanted:
                del self._open[call_id]
                return call_id
        return ""


def _likeness(call: ToolCall) -> str:
    return digest_of(call.tool, call.command, list(call.paths), call.content, call.input)
