from collections.abc import Iterator

from rematch_core.api import Provider, hookimpl


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("forge", "skill-importer", f"{__package__}.importing:import_skills")
