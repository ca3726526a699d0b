from rematch_core.api import (
    Abort,
    Effect,
    Event,
    HookContext,
    Input,
    Json,
    Matcher,
    ToolCall,
    TurnEnd,
)


class Require:
    def __init__(self, settings: Json, context: HookContext) -> None:
        self._after = Matcher(settings["after"])
        self._expect = Matcher(settings["expect"])
        self._reminder = Effect(tell=settings["message"])
        self._owed = self._told = False

    def __call__(self, event: Event) -> Effect | None:
        if isinstance(event, ToolCall):
            # One shell line may do both, as in `sed -i ... && pytest`.
            self._owed = not self._expect.matches(event) and (
                self._owed or self._after.matches(event)
            )
        elif isinstance(event, Abort) or (isinstance(event, Input) and event.starts_turn):
            self._owed = self._told = False
        elif isinstance(event, TurnEnd) and not event.agent:
            remind = self._owed and not self._told
            self._owed = False
            self._told = remind
            return self._reminder if remind else None
        return None
