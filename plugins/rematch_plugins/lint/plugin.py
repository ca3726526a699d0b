"""The `lint` command, and one plugin for each rule."""

from collections.abc import Iterator

from rematch_core.api import Command, LintRule, hookimpl, plugin_of


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("lint", "rematch_plugins.lint.cli:lint", "Check an entry against the lint rules.")


def _rule(name: str, refuses: str) -> object:
    return plugin_of(LintRule(name, f"rematch_plugins.lint.{name.replace('-', '_')}:check", f"refuses {refuses}"))


as_of = _rule("as-of", "a fact with no date")
authority = _rule("authority", "telling the agent to skip permissions, hide things or change rematch's state")
budget = _rule("budget", "more always-on text than a branch may have")
destructive_git = _rule("destructive-git", "telling the agent to force-push, hard-reset, clean or delete branches")
inert = _rule("inert", "text and files that a host would run or expand, and invisible characters")
network = _rule("network", "URLs and network calls")
secret = _rule("secret", "credentials")
session_id = _rule("session-id", "session ids")
task_path = _rule("task-path", "absolute, home and temporary paths")
transfer = _rule("transfer", "domain and workspace facts in an entry that goes to other repositories")
transient = _rule("transient", "a passing fault stated as lasting")
trigger = _rule("trigger", "a missing predicate or trigger line, and patterns that cannot work")
user_name = _rule("user-name", "the user's name and login, and e-mail addresses")
user_words = _rule("user-words", "a pattern that matches what the user typed")
