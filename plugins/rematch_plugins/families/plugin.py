from collections.abc import Iterator

from rematch_core.api import Step, hookimpl


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("family-split", "count", f"{__package__}.step:split_families", order=20)
