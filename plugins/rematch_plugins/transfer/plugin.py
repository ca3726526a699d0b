from collections.abc import Iterator

from rematch_core.api import Step, hookimpl


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("transfer", "count", f"{__package__}.step:transfer", order=70)
