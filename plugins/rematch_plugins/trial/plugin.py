from collections.abc import Iterator

from rematch_core.api import Command, Section, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "trial",
        f"{__package__}.command:trial",
        "Test an entry by withholding it from half of its sessions.",
        user_only=True,
    )


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("trial", "count", f"{__package__}.outcomes:follow_trials", order=40)


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("trial", "why", f"{__package__}.command:section")
    yield Section("trial", "digest", f"{__package__}.command:news")
