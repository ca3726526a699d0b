from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("plugins new", f"{__package__}.command:new", "Write a working plugin, with tests, to start from.")
