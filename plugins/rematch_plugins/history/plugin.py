"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Section, Step, plugin_of
from rematch_plugins.kit.providers import COPIES, SKILL_IMPORTER

forget = plugin_of(
    COPIES,
    Command(
        "forget",
        f"{__package__}.forget:forget",
        "Erase a session or a repository's history, for good.",
        user_only=True,
        topic="Set up and remove",
        order=535,
    ),
)

import_history = plugin_of(
    SKILL_IMPORTER,
    Command(
        "import",
        f"{__package__}.command:import_history",
        "Import the hosts' session histories, or a folder of skills.",
        user_options=("--forge",),
        topic="Learn from history",
        order=210,
    ),
    Step("old-secrets", "import", f"{__package__}.old_secrets:redact_old_traces", order=5),
    Step("history", "import", f"{__package__}.step:import_sources"),
)

projects = plugin_of(
    Command(
        "join",
        f"{__package__}.projects.command:join",
        "Make two repositories one project, with the lessons of both.",
        user_only=True,
        topic="Set up and remove",
        order=530,
    ),
    Step("projects", "import", f"{__package__}.projects.step:follow_projects", order=90),
    Step("follow-remotes", "reflect", f"{__package__}.projects.step:follow_remotes", order=5),
    Section("projects", "doctor", f"{__package__}.projects.stranded:stranded"),
)

trim = plugin_of(
    Step("trim", "maintain", f"{__package__}.trim:trim", order=90),
    Section("trim", "digest", f"{__package__}.trim:notice"),
)
