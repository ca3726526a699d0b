"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Section, Step, plugin_of

forget = plugin_of(
    Command("forget", "rematch_plugins.history.forget:forget", "Erase a session or a branch, for good.", user_only=True)
)

import_history = plugin_of(
    Command(
        "import",
        "rematch_plugins.history.command:import_history",
        "Import the hosts' session histories, or a folder of skills.",
        user_options=("--forge",),
    ),
    Step("history", "import", "rematch_plugins.history.step:import_sources"),
)

projects = plugin_of(
    Command(
        "join",
        "rematch_plugins.history.projects.command:join",
        "Make two branches one project, with the lessons of both.",
        user_only=True,
    ),
    Step("projects", "import", "rematch_plugins.history.projects.step:follow_projects", order=90),
    Step("follow-remotes", "reflect", "rematch_plugins.history.projects.step:follow_remotes", order=5),
    Section("projects", "doctor", "rematch_plugins.history.projects.stranded:stranded"),
)

trim = plugin_of(
    Step("trim", "maintain", "rematch_plugins.history.trim:trim", order=90),
    Section("trim", "digest", "rematch_plugins.history.trim:notice"),
)
