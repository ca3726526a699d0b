from collections.abc import Iterator

from rematch_core.api import Command, Provider, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "report", f"{__package__}.command:report", "Show repeated corrections, their trend, entries and spend."
    )


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("report", "report-page", f"{__package__}.command:write_own_page")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("repeats", "maintain", "rematch_plugins.kit.repeat_index:refresh_repeats", order=90)
