from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("split", f"{__package__}.command:split", "Cut a large skill into a router and units.")
