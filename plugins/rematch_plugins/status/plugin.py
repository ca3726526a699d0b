from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("status", f"{__package__}.command:status", "Show what was kept, what waits, and what is stored.")
