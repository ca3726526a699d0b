from collections.abc import Iterator

from rematch_core.api import Provider, hookimpl


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("endpoint", "runner", f"{__package__}.runner:EndpointRunner")
