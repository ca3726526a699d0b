from collections.abc import Iterator

from rematch_core.api import Provider, hookimpl


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("minhash", "similarity", f"{__package__}.similar:similar", priority=10)
