from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("create", f"{__package__}.command:create", "Stage an entry that you wrote.", user_only=True)
