from rematch_core.api import Effect, Event, HookContext, Json, ToolCall

#: Arguments in which a model says why it makes a call. It words them anew each time.
_LABELS = ("description", "justification")


class Stuck:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._repeats = settings["repeats"]
        default = (
            f"You have made this exact call {self._repeats} times in a row. "
            "Try something else, or ask the user."
        )
        self._denial = Effect(deny=settings.get("message") or default)
        #: For each agent: its last call, and how many times in a row it has made it.
        self._runs: dict[str, tuple[object, int]] = {}

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, ToolCall):
            # the user has spoken, and may well have asked for it again
            self._runs.pop(event.agent, None)
            return None
        arguments = {name: value for name, value in event.input.items() if name not in _LABELS}
        call = (event.tool, event.command, list(event.paths), event.content, arguments)
        last, count = self._runs.get(event.agent, (None, 0))
        count = count + 1 if call == last else 1
        self._runs[event.agent] = (call, count)
        return self._denial if count > self._repeats else None
