from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("why", f"{__package__}.command:why", "Show the quotes, votes and figures behind an entry.")
