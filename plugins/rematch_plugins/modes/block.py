from rematch_core.api import Effect, Event, HookContext, Json, Matcher, ToolCall


class Block:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._matcher = Matcher(settings["match"])
        self._relative = context.relative
        self._denial = Effect(deny=settings["message"])

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, ToolCall):
            return None
        if self._matcher.matches(event) or list(self._matcher.write_places(event, self._relative)):
            return self._denial
        return None
