from collections.abc import Iterator

from rematch_core.api import Command, Section, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("digest", f"{__package__}.commands:digest", "Show what waits for approval, and other news.")
    yield Command(
        "library approve",
        f"{__package__}.commands:approve",
        "Approve everything that is pending in an entry.",
        user_only=True,
    )
    yield Command(
        "library decline",
        f"{__package__}.commands:decline",
        "Decline a pending entry, which retires it.",
        user_only=True,
    )


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("pending", "digest", f"{__package__}.sections:pending", order=10)
    yield Section("news", "digest", f"{__package__}.sections:news", order=20)
