"""Mode `stuck`: the same call, with the same result, again and again."""

import re
from dataclasses import dataclass, field

from rematch_core.api import Effect, Event, HookContext, Json, ToolCall, ToolResult

#: Arguments in which a model says why it makes a call. It words them anew each time.
_LABELS = ("description", "justification")
#: Lines that hosts put around an output, and that differ each time. omp times only slow calls.
_TIMING = re.compile(r"^(Wall time|Chunk ID): .*|\n\n\[took [\d.]+s\]$", re.MULTILINE)


@dataclass
class _Run:
    """One agent's identical calls in a row."""

    call: object
    #: The ids of those that ran, and whose results have yet to come.
    waiting: set[str] = field(default_factory=set)
    result: str | None = None
    #: How many in a row have had that result.
    count: int = 0


class Stuck:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._repeats = settings["repeats"]
        default = (
            f"You have made this exact call {self._repeats} times in a row, with the same result. "
            "Try something else, or ask the user."
        )
        self._denial = Effect(deny=settings.get("message") or default)
        self._runs: dict[str, _Run] = {}

    def __call__(self, event: Event) -> Effect | None:
        if isinstance(event, ToolCall):
            return self._call(event)
        if isinstance(event, ToolResult):
            self._result(event)
        else:  # the user has spoken, and may well have asked for it again
            self._runs.pop(event.agent, None)
        return None

    def _call(self, event: ToolCall) -> Effect | None:
        arguments = {name: value for name, value in event.input.items() if name not in _LABELS}
        call = (event.tool, event.command, list(event.paths), event.content, arguments)
        # Patches that only remove lines all look alike.
        is_blank = event.tool == "edit" and not (event.content or arguments)
        run = self._runs.get(event.agent)
        if run is None or run.call != call or is_blank:
            run = self._runs[event.agent] = _Run(call)
        if run.count >= self._repeats:
            return self._denial
        run.waiting.add(event.id)
        return None

    def _result(self, event: ToolResult) -> None:
        run = self._runs.get(event.agent)
        if run is None or event.id not in run.waiting:
            return
        run.waiting.remove(event.id)
        result = _TIMING.sub("", event.output)
        run.count = run.count + 1 if result == run.result else 1
        run.result = result
