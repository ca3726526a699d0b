from collections.abc import Iterator

from rematch_core.api import Command, Provider, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("flag", f"{__package__}.command:flag", "Score prompts, given as JSON lines, for being corrections.")


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("cues", "flagger", f"{__package__}.score:score")
