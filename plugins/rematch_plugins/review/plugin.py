from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "review", f"{__package__}.command:review", "Decide on what waits for you, one key each.", user_only=True
    )
