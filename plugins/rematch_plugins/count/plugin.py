from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("count", f"{__package__}.step:count_now", "Run the counters now.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("count", "count", f"{__package__}.step:count", order=10)
