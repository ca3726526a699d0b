from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("forget", f"{__package__}.command:forget", "Erase a session or a branch, for good.", user_only=True)
