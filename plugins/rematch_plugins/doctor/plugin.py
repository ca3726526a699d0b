from collections.abc import Iterator

from rematch_core.api import Command, Section, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "doctor",
        f"{__package__}.command:doctor",
        "Check that events arrive, and say how to fix what is wrong.",
        user_options=("--repair",),
    )


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("routes", "status", f"{__package__}.routes:status")
    yield Section("routes", "doctor", f"{__package__}.routes:doctor")
    yield Section("routes", "digest", f"{__package__}.routes:digest")
