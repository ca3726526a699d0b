from collections.abc import Iterator

from rematch_core.api import Command, Provider, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("count", f"{__package__}.step:count_now", "Run the counters now.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("count", "count", f"{__package__}.step:count")


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("default", "keep-policy", f"{__package__}.keep:verdict", priority=10)
