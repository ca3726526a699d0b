from collections.abc import Iterator

from rematch_core.api import Command, Provider, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "library export",
        f"{__package__}.exporting:export",
        "Write entries that hold anywhere to a folder, each after you have read it.",
        user_only=True,
    )
    yield Command(
        "library import",
        f"{__package__}.importing:import_",
        "Take in the entries of an export, each after you have read it.",
        user_only=True,
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("export", "copies", f"{__package__}.forget:name_copies")
