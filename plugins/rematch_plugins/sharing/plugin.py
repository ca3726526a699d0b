"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, ShippingTarget, Step, plugin_of

carry = plugin_of(
    Command(
        "library export",
        "rematch_plugins.sharing.folder:export",
        "Write entries that hold anywhere to a folder, each after you have read it.",
        user_only=True,
    ),
    Command(
        "library import",
        "rematch_plugins.sharing.folder_importing:import_",
        "Take in the entries of an export, each after you have read it.",
        user_only=True,
    ),
    Provider("export", "copies", "rematch_plugins.sharing.folder_forget:name_copies"),
)

lake = plugin_of(
    Command("lake", help="Write history as files that DuckDB or Spark can query, and read other machines'."),
    Command(
        "lake export",
        "rematch_plugins.sharing.lake.commands:export",
        "Write what is new as immutable files.",
        user_options=("--quotes", "--traces"),
    ),
    Command(
        "lake index",
        "rematch_plugins.sharing.lake.commands:index",
        "Index this machine's lake, and list the machines in the index.",
    ),
    Command(
        "lake import",
        "rematch_plugins.sharing.lake.commands:import_lake",
        "Index another machine's lake, for `report` and `why`.",
    ),
    Provider("lake", "lake", "rematch_plugins.sharing.lake.query:open_lake"),
    Step("forget-in-lake", "forget", "rematch_plugins.sharing.lake.forget:forget_everywhere"),
)

profile = plugin_of(
    Command("profile", help="Keep your machines' libraries and counters in step through git."),
    Command(
        "profile init",
        "rematch_plugins.sharing.profile.commands:init",
        "Start a profile in an empty, private git repository.",
        user_only=True,
    ),
    Command(
        "profile adopt",
        "rematch_plugins.sharing.profile.commands:adopt",
        "Join your profile from another machine.",
        user_only=True,
    ),
    Command(
        "profile sync",
        "rematch_plugins.sharing.profile.commands:sync",
        "Take in your other machines' changes, and send this one's.",
    ),
    Command(
        "profile status",
        "rematch_plugins.sharing.profile.commands:status",
        "Show the last sync, and what waits or is held back.",
    ),
    Command(
        "profile restore",
        "rematch_plugins.sharing.profile.sync_restoring:restore",
        "Bring back a revision that lost to another machine's.",
        user_only=True,
    ),
    Command(
        "profile leave", "rematch_plugins.sharing.profile.commands:leave", "Stop syncing this machine.", user_only=True
    ),
    Command(
        "profile install-launchd",
        "rematch_plugins.sharing.profile.commands:install_launchd",
        "Write a launchd job that syncs on a schedule.",
        user_only=True,
    ),
    Command(
        "profile install-systemd",
        "rematch_plugins.sharing.profile.commands:install_systemd",
        "Write a systemd user timer that syncs on a schedule.",
        user_only=True,
    ),
    Provider("profile", "copies", "rematch_plugins.sharing.profile.forget:erase_copies"),
    Section("profile", "digest", "rematch_plugins.sharing.profile.status_sections:digest", order=70),
    Section("profile", "status", "rematch_plugins.sharing.profile.status_sections:status", order=70),
)

ship = plugin_of(
    Command(
        "ship",
        "rematch_plugins.sharing.ship.command:ship",
        "Put an entry on a git branch for your team or your fork.",
        user_options=("--push", "--pr"),
    ),
    Provider("ship", "copies", "rematch_plugins.sharing.ship.shipped:name_copies"),
)

ship_fork = plugin_of(ShippingTarget("fork", "rematch_plugins.sharing.ship.fork:ship"))

ship_team = plugin_of(ShippingTarget("team", "rematch_plugins.sharing.ship.team:ship"))
