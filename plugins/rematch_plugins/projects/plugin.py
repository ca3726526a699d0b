from collections.abc import Iterator

from rematch_core.api import Command, Section, Step, hookimpl


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("projects", "import", f"{__package__}.step:follow_projects", order=90)
    yield Step("follow-remotes", "reflect", f"{__package__}.step:follow_remotes", order=5)


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "join",
        f"{__package__}.command:join",
        "Make two branches one project, with the lessons of both.",
        user_only=True,
    )


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("projects", "doctor", f"{__package__}.stranded:stranded")
