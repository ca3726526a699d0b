from collections.abc import Iterator

from rematch_core.api import Command, Section, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "library fragment",
        f"{__package__}.fragment:make_fragment",
        "Put a lesson that is not working into the main prompt.",
        user_only=True,
    )


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("enforce", "count", f"{__package__}.enforcing:propose_hooks", order=30)
    yield Step("reword", "maintain", f"{__package__}.rewording:reword")


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("not-working", "digest", f"{__package__}.fragment:not_working", order=15)
