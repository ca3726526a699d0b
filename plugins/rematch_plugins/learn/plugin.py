from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("learn", f"{__package__}.command:learn", "Import history, reflect, count, and show what was learned.")
