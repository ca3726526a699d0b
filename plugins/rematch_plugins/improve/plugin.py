from collections.abc import Iterator

from rematch_core.api import Command, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("improve", f"{__package__}.command:improve", "Stage a better sibling of a skill.", user_only=True)


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("replace-originals", "count", f"{__package__}.replacing:replace_originals", order=15)
