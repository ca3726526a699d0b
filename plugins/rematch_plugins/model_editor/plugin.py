from collections.abc import Iterator

from rematch_core.api import Provider, hookimpl


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("model", "model-editor", f"{__package__}.editor:edit")
