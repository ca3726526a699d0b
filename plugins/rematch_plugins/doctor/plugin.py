from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "doctor",
        f"{__package__}.command:doctor",
        "Check that events arrive, and say how to fix what is wrong.",
        user_options=("--repair",),
    )
