"""The `lint` command, and one plugin for each rule."""

from rematch_core.api import LintRule, plugin_of


def _rule(name: str, refuses: str) -> object:
    return plugin_of(LintRule(name, f"rematch_plugins.lint.{name.replace('-', '_')}:check", f"refuses {refuses}"))


as_of = plugin_of()
authority = _rule("authority", "telling the agent to skip permissions, hide things or change rematch's state")
budget = plugin_of()
destructive_git = _rule("destructive-git", "telling the agent to force-push, hard-reset, clean or delete branches")
inert = _rule("inert", "text and files that a host would run or expand, and invisible characters")
network = _rule("network", "URLs and network calls")
secret = _rule("secret", "credentials")
session_id = plugin_of()
task_path = _rule("task-path", "absolute, home and temporary paths")
transfer = plugin_of()
transient = plugin_of()
trigger = _rule("trigger", "a missing predicate or trigger line, and patterns that cannot work")
user_name = plugin_of()
user_words = plugin_of()
