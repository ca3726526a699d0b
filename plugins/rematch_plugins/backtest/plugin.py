from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "backtest", f"{__package__}.command:backtest", "Show where in your history an entry would have applied."
    )
