from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "eval", f"{__package__}.command:evaluate", "Score the flagger and the classifier on labelled prompts."
    )
