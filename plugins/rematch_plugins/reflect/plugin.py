from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("reflect", f"{__package__}.command:reflect", "Look for lessons in stored sessions now.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("flag", "reflect", f"{__package__}.flagging:flag_sessions", order=10)
    yield Step("edit", "reflect", f"{__package__}.editing:edit_sessions", order=50)
