from collections.abc import Iterator

from rematch_core.api import Command, Provider, Section, Step, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("run", f"{__package__}.command:run", "Run a task, and keep what wins it twice.", user_only=True)
    runs, tasks = f"{__package__}.run_commands", f"{__package__}.task_commands"
    yield Command("runs", f"{runs}:ls", "List, follow and cancel batch runs.")
    yield Command("runs status", f"{runs}:status", "Show a run's table of results.")
    yield Command("runs log", f"{runs}:log", "Show what a run has done so far.")
    yield Command("runs cancel", f"{runs}:cancel", "Stop a run, and keep its finished rollouts.")
    yield Command("tasks", f"{tasks}:ls", "List and remove saved tasks.")
    yield Command("tasks rm", f"{tasks}:rm", "Remove a saved task.", user_only=True)
    yield Command("tasks redirects", f"{tasks}:redirects", "List the redirects that `run --from-redirect` can replay.")


@hookimpl
def rematch_steps() -> Iterator[Step]:
    yield Step("clear-dead-runs", "import", f"{__package__}.markers:clear_dead_runs", order=5)


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("batch", "replay-task", f"{__package__}.tasks:task_of")


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("batch", "status", f"{__package__}.sections:status", order=80)
