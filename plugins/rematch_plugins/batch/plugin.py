"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, Step, Verifier, plugin_of

batch = plugin_of(
    Command("run", "rematch_plugins.batch.command:run", "Run a task, and keep what wins it twice.", user_only=True),
    Command("runs", "rematch_plugins.batch.run_commands:ls", "List, follow and cancel batch runs."),
    Command("runs status", "rematch_plugins.batch.run_commands:status", "Show a run's table of results."),
    Command("runs log", "rematch_plugins.batch.run_commands:log", "Show what a run has done so far."),
    Command("runs cancel", "rematch_plugins.batch.run_commands:cancel", "Stop a run, and keep its finished rollouts."),
    Command("tasks", "rematch_plugins.batch.task_commands:ls", "List and remove saved tasks."),
    Command("tasks rm", "rematch_plugins.batch.task_commands:rm", "Remove a saved task.", user_only=True),
    Command(
        "tasks redirects",
        "rematch_plugins.batch.task_commands:redirects",
        "List the redirects that `run --from-redirect` can replay.",
    ),
    Provider("batch", "replay-task", "rematch_plugins.batch.tasks:task_of"),
    Step("clear-dead-runs", "import", "rematch_plugins.batch.markers:clear_dead_runs", order=5),
    Section("batch", "status", "rematch_plugins.batch.status:status", order=80),
)

verifier_command = plugin_of(Verifier("command", "rematch_plugins.batch.verifiers:verify"))

verifier_junit = plugin_of(Verifier("junit", "rematch_plugins.batch.verifiers_junit:verify"))

verifier_recurrence = plugin_of(Verifier("recurrence", "rematch_plugins.batch.verifiers_recurrence:verify"))
