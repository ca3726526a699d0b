"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, ShippingTarget, Step, plugin_of
from rematch_plugins.kit.providers import COPIES
from rematch_plugins.reports.providers import LAKE

carry = plugin_of(
    COPIES,
    Command(
        "library export",
        f"{__package__}.folder:export",
        "Write entries that hold anywhere to a folder, each after you have read it.",
        user_only=True,
    ),
    Command(
        "library import",
        f"{__package__}.folder:import_",
        "Take in the entries of an export, each after you have read it.",
        user_only=True,
    ),
    Provider("export", "copies", f"{__package__}.folder:name_copies"),
)

check = plugin_of(
    Command(
        "check",
        f"{__package__}.check.command:check",
        "Try this repository's rules on added lines, as in CI.",
        topic="Share",
        order=305,
    )
)

lake = plugin_of(
    LAKE,
    Command(
        "lake",
        help="Write history as files that DuckDB or Spark can query.",
        topic="Share",
        order=315,
    ),
    Command(
        "lake export",
        f"{__package__}.lake.commands:export",
        "Write what is new as immutable files.",
        user_options=("--quotes", "--traces"),
    ),
    Command(
        "lake index",
        f"{__package__}.lake.commands:index",
        "Index this machine's lake, and list the machines in the index.",
    ),
    Command(
        "lake import",
        f"{__package__}.lake.commands:import_lake",
        "Index another machine's lake, for `report` and `why`.",
    ),
    Provider("lake", "lake", f"{__package__}.lake.query:open_lake"),
    Step("forget-in-lake", "forget", f"{__package__}.lake.forget:forget_everywhere"),
)

profile = plugin_of(
    COPIES,
    Command(
        "profile",
        help="Keep your machines' libraries in step through git.",
        topic="Share",
        order=310,
    ),
    Command(
        "profile init",
        f"{__package__}.profile.commands:init",
        "Start a profile in an empty, private git repository.",
        user_only=True,
    ),
    Command(
        "profile adopt",
        f"{__package__}.profile.commands:adopt",
        "Join your profile from another machine.",
        user_only=True,
    ),
    Command(
        "profile sync",
        f"{__package__}.profile.commands:sync",
        "Take in your other machines' changes, and send this one's.",
    ),
    Command(
        "profile status",
        f"{__package__}.profile.commands:status",
        "Show the last sync, and what waits or is held back.",
    ),
    Command(
        "profile restore",
        f"{__package__}.profile.sync:restore",
        "Bring back a revision that lost to another machine's.",
        user_only=True,
    ),
    Command(
        "profile leave",
        f"{__package__}.profile.commands:leave",
        "Stop syncing this machine.",
        user_only=True,
    ),
    Command(
        "profile install-launchd",
        f"{__package__}.profile.commands:install_launchd",
        "Write a launchd job that syncs on a schedule.",
        user_only=True,
    ),
    Command(
        "profile install-systemd",
        f"{__package__}.profile.commands:install_systemd",
        "Write a systemd user timer that syncs on a schedule.",
        user_only=True,
    ),
    Provider("profile", "copies", f"{__package__}.profile.forget:erase_copies"),
    Section("profile", "digest", f"{__package__}.profile.status:digest", order=70),
    Section("profile", "status", f"{__package__}.profile.status:status", order=70),
)

ship = plugin_of(
    COPIES,
    Command(
        "ship",
        f"{__package__}.ship.command:ship",
        "Put entries on a git branch for your team or your fork.",
        user_options=("--push", "--pr"),
        topic="Everyday",
        order=145,
        guesses=("share", "publish"),
    ),
    Provider("ship", "copies", f"{__package__}.ship.shipped:name_copies"),
)

ship_fork = plugin_of(ShippingTarget("fork", f"{__package__}.ship.fork:ship"))

ship_team = plugin_of(ShippingTarget("team", f"{__package__}.ship.team:ship", together=True))

team = plugin_of(
    Command(
        "team",
        f"{__package__}.team.command:show",
        "List the rules that this repository holds for its team.",
        topic="Share",
        order=300,
    ),
    Command(
        "team approve",
        f"{__package__}.team.command:approve",
        "Read and approve this repository's rules together.",
        user_only=True,
    ),
    Step("team-rules-here", "setup", f"{__package__}.team.follow:follow_here"),
    Step("team-rules", "import", f"{__package__}.team.follow:follow_sessions", order=95),
)
