from collections.abc import Iterator

from rematch_core.api import Command, Provider, Section, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("reflect", f"{__package__}.command:reflect", "Look for lessons in stored sessions now.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("flag", "reflect", f"{__package__}.flagging:flag_sessions", order=10)
    yield Step("reflect", "reflect", f"{__package__}.backlog:reflect_with_models", order=30)
    yield Step("edit", "reflect", f"{__package__}.editing:edit_sessions", order=50)


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("reflect", "briefing", f"{__package__}.briefing:background")
    yield Provider("reflect", "edit-ruling", f"{__package__}.ruling:rule_on")
    yield Provider("reflect", "edit-applier", f"{__package__}.applying:apply_edit")


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("model", "status", f"{__package__}.section:status")
