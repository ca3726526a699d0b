"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, LintRule, plugin_of

lint = plugin_of(
    Command(
        "lint",
        f"{__package__}.command:lint",
        "Check an entry against the lint rules.",
        topic="Write and test entries",
        order=400,
    )
)

as_of = plugin_of(
    LintRule("as-of", f"{__package__}.rules.as_of:check", "refuses a fact with no date")
)

authority = plugin_of(
    LintRule(
        "authority",
        f"{__package__}.rules.authority:check",
        "refuses telling the agent to skip permissions, hide things or change rematch's state",
    )
)

budget = plugin_of(
    LintRule(
        "budget",
        f"{__package__}.rules.budget:check",
        "refuses more always-on text than a repository may have",
    )
)

destructive_git = plugin_of(
    LintRule(
        "destructive-git",
        f"{__package__}.rules.destructive_git:check",
        "refuses telling the agent to force-push, hard-reset, clean or delete branches",
    )
)

inert = plugin_of(
    LintRule(
        "inert",
        f"{__package__}.rules.inert:check",
        "refuses text and files that a host would run or expand, and invisible characters",
    )
)

network = plugin_of(
    LintRule("network", f"{__package__}.rules.network:check", "refuses URLs and network calls")
)

secret = plugin_of(LintRule("secret", f"{__package__}.rules.secret:check", "refuses credentials"))

session_id = plugin_of(
    LintRule("session-id", f"{__package__}.rules.session_id:check", "refuses session ids")
)

task_path = plugin_of(
    LintRule(
        "task-path",
        f"{__package__}.rules.task_path:check",
        "refuses absolute, home and temporary paths",
    )
)

transfer = plugin_of(
    LintRule(
        "transfer",
        f"{__package__}.rules.transfer:check",
        "refuses domain and workspace facts in an entry that goes to other repositories",
    )
)

transient = plugin_of(
    LintRule(
        "transient",
        f"{__package__}.rules.transient:check",
        "refuses a passing fault stated as lasting",
    )
)

trigger = plugin_of(
    LintRule(
        "trigger",
        f"{__package__}.rules.trigger:check",
        "refuses a missing predicate or trigger line, and patterns that cannot work",
    )
)

user_name = plugin_of(
    LintRule(
        "user-name",
        f"{__package__}.rules.user_name:check",
        "refuses the user's name and login, and e-mail addresses",
    )
)

user_words = plugin_of(
    LintRule(
        "user-words",
        f"{__package__}.rules.user_words:check",
        "refuses a pattern that matches what the user typed",
    )
)
