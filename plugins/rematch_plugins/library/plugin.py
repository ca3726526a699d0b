from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("library", help="Look at entries, approve them and change them.")
    yield Command("library ls", f"{__package__}.reading:ls", "List the entries.")
    yield Command("library show", f"{__package__}.reading:show", "Show an entry, its evidence and its counters.")
    yield Command(
        "library edit", f"{__package__}.changing:edit", "Open an entry in your editor, then check it.", user_only=True
    )
    yield Command(
        "library disable", f"{__package__}.changing:disable", "Withdraw an entry until it is enabled.", user_only=True
    )
    yield Command("library enable", f"{__package__}.changing:enable", "Bring a disabled entry back.", user_only=True)
    yield Command(
        "library pin", f"{__package__}.changing:pin", "Keep rematch from changing or retiring an entry.", user_only=True
    )
    yield Command(
        "library unpin", f"{__package__}.changing:unpin", "Put an entry back under the counters.", user_only=True
    )
    yield Command("library move", f"{__package__}.changing:move", "Move an entry to another branch.", user_only=True)
    yield Command(
        "library retire",
        f"{__package__}.changing:retire",
        "Withdraw an entry, and do not learn it again.",
        user_only=True,
    )
    yield Command("library undo", f"{__package__}.changing:undo", "Reverse the latest change.", user_only=True)
