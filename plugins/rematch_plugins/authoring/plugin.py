"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Step, plugin_of

audit = plugin_of(
    Command("audit", "rematch_plugins.authoring.audit.command:audit", "Read your AGENTS.md and skills against history.")
)

forge = plugin_of(Provider("forge", "skill-importer", "rematch_plugins.authoring.forge:import_skills"))

improve = plugin_of(
    Command(
        "improve",
        "rematch_plugins.authoring.improve.command:improve",
        "Stage a better sibling of a skill.",
        user_only=True,
    ),
    Step("replace-originals", "count", "rematch_plugins.authoring.improve.replace:replace_originals", order=15),
)

split = plugin_of(
    Command("split", "rematch_plugins.authoring.split:split", "Cut a large skill into a router and units.")
)
