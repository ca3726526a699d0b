from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "import",
        f"{__package__}.command:import_history",
        "Import the hosts' session histories, or a folder of skills.",
        user_options=("--forge",),
    )


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("history", "import", f"{__package__}.step:import_sources")
