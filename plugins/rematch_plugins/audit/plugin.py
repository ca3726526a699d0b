from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("audit", f"{__package__}.command:audit", "Read your AGENTS.md and skills against history.")
