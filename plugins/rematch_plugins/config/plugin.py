from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("config", f"{__package__}.commands:show", "Read and set the policy.")
    yield Command("config get", f"{__package__}.commands:get", "Print one setting.")
    yield Command("config set", f"{__package__}.commands:set_value", "Change one setting.", user_only=True)
    yield Command("config unset", f"{__package__}.commands:unset", "Return one setting to its default.", user_only=True)
