from rematch_core.api import Effect, Event, HookContext, Json, ToolCall


class Stuck:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._repeats = settings["repeats"]
        default = f"You have made this exact call {self._repeats} times in a row. Try something else, or ask the user."
        self._denial = Effect(deny=settings.get("message") or default)
        #: For each agent: its last call, and how many times in a row it has made it.
        self._runs: dict[str, tuple[object, int]] = {}

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, ToolCall):
            return None
        call = (event.tool, event.command, list(event.paths), event.content, event.input)
        last, count = self._runs.get(event.agent, (None, 0))
        count = count + 1 if call == last else 1
        self._runs[event.agent] = (call, count)
        return self._denial if count > self._repeats else None
