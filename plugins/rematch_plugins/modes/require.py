"""Mode `require`: a call that must not be left out."""

from rematch_core.api import (
    Effect,
    Event,
    HookContext,
    Json,
    Omission,
    Record,
    ToolCall,
    begins_turn,
)


class Require:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._omission = Omission(settings, context.relative)
        self._message = settings["message"]
        #: The agent has had the message. It may now decide otherwise, or the user may.
        self._has_told = False
        self._denies = "before" in settings

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, Record):
            return None
        if self._denies:
            if isinstance(event, ToolCall) and not self._omission.owed:
                self._has_told = False
        elif begins_turn(event):
            self._has_told = False
        if not self._omission.falls_due(event) or self._has_told:
            return None
        self._has_told = True
        if isinstance(event, ToolCall):
            return Effect(deny=self._message)
        return Effect(tell=self._message)
