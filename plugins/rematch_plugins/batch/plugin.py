"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, Step, Verifier, plugin_of
from rematch_plugins.kit.providers import REPLAY_TASK

batch = plugin_of(
    REPLAY_TASK,
    Command(
        "run",
        f"{__package__}.command:run",
        "Run a task, and keep what wins it twice.",
        user_only=True,
        topic="Write and test entries",
        order=435,
    ),
    Command(
        "runs",
        f"{__package__}.run_commands:ls",
        "List, follow and cancel batch runs.",
        topic="Write and test entries",
        order=440,
    ),
    Command("runs status", f"{__package__}.run_commands:status", "Show a run's table of results."),
    Command("runs log", f"{__package__}.run_commands:log", "Show what a run has done so far."),
    Command(
        "runs cancel",
        f"{__package__}.run_commands:cancel",
        "Stop a run, and keep its finished rollouts.",
    ),
    Command(
        "tasks",
        f"{__package__}.task_commands:ls",
        "List and remove saved tasks.",
        topic="Write and test entries",
        order=445,
    ),
    Command("tasks rm", f"{__package__}.task_commands:rm", "Remove a saved task.", user_only=True),
    Command(
        "tasks redirects",
        f"{__package__}.task_commands:redirects",
        "List the redirects that `run --from-redirect` can replay.",
    ),
    Provider("batch", "replay-task", f"{__package__}.tasks:task_of"),
    Step("clear-dead-runs", "import", f"{__package__}.dead_runs:clear_dead_runs", order=5),
    Section("batch", "status", f"{__package__}.status:status", order=80),
)

verifier_command = plugin_of(Verifier("command", f"{__package__}.verifiers:verify_command"))

verifier_junit = plugin_of(Verifier("junit", f"{__package__}.verifiers:verify_junit"))

verifier_recurrence = plugin_of(
    Verifier("recurrence", f"{__package__}.verifiers:verify_recurrence")
)
