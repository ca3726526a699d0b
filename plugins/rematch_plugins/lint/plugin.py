"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, LintRule, plugin_of

lint = plugin_of(Command("lint", "rematch_plugins.lint.command:lint", "Check an entry against the lint rules."))

as_of = plugin_of(LintRule("as-of", "rematch_plugins.lint.rules.as_of:check", "refuses a fact with no date"))

authority = plugin_of(
    LintRule(
        "authority",
        "rematch_plugins.lint.rules.authority:check",
        "refuses telling the agent to skip permissions, hide things or change rematch's state",
    )
)

budget = plugin_of(
    LintRule("budget", "rematch_plugins.lint.rules.budget:check", "refuses more always-on text than a branch may have")
)

destructive_git = plugin_of(
    LintRule(
        "destructive-git",
        "rematch_plugins.lint.rules.destructive_git:check",
        "refuses telling the agent to force-push, hard-reset, clean or delete branches",
    )
)

inert = plugin_of(
    LintRule(
        "inert",
        "rematch_plugins.lint.rules.inert:check",
        "refuses text and files that a host would run or expand, and invisible characters",
    )
)

network = plugin_of(LintRule("network", "rematch_plugins.lint.rules.network:check", "refuses URLs and network calls"))

secret = plugin_of(LintRule("secret", "rematch_plugins.lint.rules.secret:check", "refuses credentials"))

session_id = plugin_of(LintRule("session-id", "rematch_plugins.lint.rules.session_id:check", "refuses session ids"))

task_path = plugin_of(
    LintRule("task-path", "rematch_plugins.lint.rules.task_path:check", "refuses absolute, home and temporary paths")
)

transfer = plugin_of(
    LintRule(
        "transfer",
        "rematch_plugins.lint.rules.transfer:check",
        "refuses domain and workspace facts in an entry that goes to other repositories",
    )
)

transient = plugin_of(
    LintRule("transient", "rematch_plugins.lint.rules.transient:check", "refuses a passing fault stated as lasting")
)

trigger = plugin_of(
    LintRule(
        "trigger",
        "rematch_plugins.lint.rules.trigger:check",
        "refuses a missing predicate or trigger line, and patterns that cannot work",
    )
)

user_name = plugin_of(
    LintRule(
        "user-name",
        "rematch_plugins.lint.rules.user_name:check",
        "refuses the user's name and login, and e-mail addresses",
    )
)

user_words = plugin_of(
    LintRule(
        "user-words",
        "rematch_plugins.lint.rules.user_words:check",
        "refuses a pattern that matches what the user typed",
    )
)
