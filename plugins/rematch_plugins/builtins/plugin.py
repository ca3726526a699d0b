from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("builtins", help="The hooks that come with rematch.")
    yield Command("builtins ls", f"{__package__}.commands:ls", "List the built-in entries.")
    yield Command(
        "builtins reinstall",
        f"{__package__}.commands:reinstall",
        "Offer built-in entries for approval again.",
        user_only=True,
    )


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("builtins", "setup", f"{__package__}.staging:stage_missing")
