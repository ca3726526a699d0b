from rematch_core.api import Effect, Event, HookContext, Json, Request


class Truncate:
    """Any change to an earlier message empties the provider's prompt cache from there on.

    So outputs are cut in batches, once in every `turns` turns, and each keeps the age that it had
    when it was cut.
    """

    def __init__(self, settings: Json, context: HookContext) -> None:
        self._turns = settings["turns"]
        self._keep = settings["keep"]

    def __call__(self, event: Event) -> Effect | None:
        if not isinstance(event, Request):
            return None
        rewrites = {}
        for index, output in enumerate(event.outputs):
            cut_at = self._first_batch_after(output.turn + self._turns)
            if cut_at <= event.turn:
                excess = len(output.text) - self._keep
                short = (
                    f"{output.text[: self._keep]}…[rematch: truncated {excess} chars, "
                    f"age {cut_at - output.turn} turns]"
                )
                if len(short) < len(output.text):
                    rewrites[index] = short
        return Effect(rewrites=rewrites) if rewrites else None

    def _first_batch_after(self, turn: int) -> int:
        # The first batch falls when the first turn's outputs come of age.
        return int(turn + 1 + (1 - turn) % self._turns)
