from collections.abc import Iterator

from rematch_core.api import Step, hookimpl


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("drift", "count", f"{__package__}.step:mark_stale", order=50)
