from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("plugins", help="The plugins that rematch is made of.")
    yield Command("plugins ls", f"{__package__}.command:ls", "List the plugins and what each provides.")
