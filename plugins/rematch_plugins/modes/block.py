from rematch_core.api import Effect, Event, HookContext, Json, Matcher, ToolCall


class Block:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._matcher = Matcher(settings["match"])
        self._denial = Effect(deny=settings["message"])

    def __call__(self, event: Event) -> Effect | None:
        return (
            self._denial if isinstance(event, ToolCall) and self._matcher.matches(event) else None
        )
