from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "demo", f"{__package__}.command:demo", "See the whole loop on bundled sessions, in a temporary folder."
    )
