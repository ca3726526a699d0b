from collections.abc import Iterator

from rematch_core.api import Provider, hookimpl


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("model", "classifier", f"{__package__}.classify:classify")
