from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("create", f"{__package__}.command:create", "Make an entry from words or a folder.", user_only=True)
