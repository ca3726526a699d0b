from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "init", f"{__package__}.command:init", "Find your hosts, install, and learn from your history.", user_only=True
    )
