from collections.abc import Iterator

from rematch_core.api import Command, Provider, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "backtest", f"{__package__}.command:backtest", "Show where in your history an entry would have applied."
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("backtest", "backtest", f"{__package__}.searching:summary")
