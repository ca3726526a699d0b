"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Step, plugin_of
from rematch_plugins.kit.providers import SKILL_IMPORTER

audit = plugin_of(
    Command(
        "audit",
        f"{__package__}.audit.command:audit",
        "Read your AGENTS.md and skills against history.",
        topic="Learn from history",
        order=215,
    )
)

enforce = plugin_of(
    Command(
        "enforce",
        f"{__package__}.enforce:enforce",
        "Turn a lesson, a sentence or a written rule into a hook.",
        user_only=True,
        topic="Everyday",
        order=125,
    )
)

forge = plugin_of(
    SKILL_IMPORTER, Provider("forge", "skill-importer", f"{__package__}.forge:import_skills")
)

improve = plugin_of(
    Command(
        "improve",
        f"{__package__}.improve.command:improve",
        "Stage a better sibling of a skill.",
        user_only=True,
        topic="Write and test entries",
        order=415,
    ),
    Step(
        "replace-originals", "count", f"{__package__}.improve.replace:replace_originals", order=15
    ),
)

split = plugin_of(
    Command(
        "split",
        f"{__package__}.split:split",
        "Cut a large skill into a router and units.",
        topic="Write and test entries",
        order=420,
    )
)
