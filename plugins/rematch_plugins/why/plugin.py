from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("why", f"{__package__}.command:why", "Show the quotes, votes and figures behind an entry.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("baselines", "count", f"{__package__}.baseline:store_baselines", order=90)
