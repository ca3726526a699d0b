"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Provider, Section, plugin_of

config = plugin_of(
    Command(
        "config",
        f"{__package__}.config:show",
        "Read and set the policy.",
        topic="Set up and remove",
        order=505,
        guesses=("settings",),
    ),
    Command("config get", f"{__package__}.config:get", "Print one setting."),
    Command("config set", f"{__package__}.config:set_value", "Change one setting.", user_only=True),
    Command(
        "config unset",
        f"{__package__}.config:unset",
        "Return one setting to its default.",
        user_only=True,
    ),
)

demo = plugin_of(
    Command(
        "demo",
        f"{__package__}.demo.command:demo",
        "See it work, offline, on made-up sessions.",
        topic="Learn from history",
        order=200,
    ),
    Provider("demo", "runner", f"{__package__}.demo.replies:CannedRunner"),
)

doctor = plugin_of(
    Command(
        "doctor",
        f"{__package__}.doctor.command:doctor",
        "Check that events arrive, and say how to fix what is wrong.",
        user_options=("--repair",),
        topic="Set up and remove",
        order=500,
    ),
    Section("routes", "status", f"{__package__}.doctor.routes:status"),
    Section("routes", "doctor", f"{__package__}.doctor.routes:doctor"),
    Section("routes", "digest", f"{__package__}.doctor.routes:digest"),
)

init = plugin_of(
    Command(
        "init",
        f"{__package__}.init:init",
        "Find your hosts, install, and learn from your history.",
        user_only=True,
        topic="Everyday",
        order=100,
        guesses=("setup", "start"),
    )
)

install = plugin_of(
    Command(
        "install",
        f"{__package__}.install:install",
        "Set up one host.",
        user_only=True,
        topic="Set up and remove",
        order=510,
    ),
    Command(
        "uninstall",
        f"{__package__}.install:uninstall",
        "Take rematch out of every host, or one. The library stays.",
        user_only=True,
        topic="Set up and remove",
        order=515,
    ),
    Command(
        "harnesses",
        f"{__package__}.install:harnesses",
        "List the hosts, and what works in each.",
        topic="Set up and remove",
        order=540,
    ),
    Command(
        "completion",
        f"{__package__}.install:completion",
        "Print a shell's completion script.",
        topic="Set up and remove",
        order=545,
    ),
    Command(
        "on",
        f"{__package__}.install:on",
        "Switch rematch back on.",
        user_only=True,
        topic="Set up and remove",
        order=520,
    ),
    Command(
        "off",
        f"{__package__}.install:off",
        "Stop tracing, offering and hooks in every session.",
        user_only=True,
        topic="Set up and remove",
        order=525,
        guesses=("stop", "pause"),
    ),
)

plugins = plugin_of(
    Command("plugins", help="The plugins that rematch is made of.", topic="Extend", order=600),
    Command(
        "plugins ls",
        f"{__package__}.packages.commands:ls",
        "List the plugins and what each provides.",
    ),
    Command(
        "plugins install",
        f"{__package__}.packages.commands:install",
        "Install plugins with pip.",
        user_only=True,
    ),
    Command(
        "plugins uninstall",
        f"{__package__}.packages.commands:uninstall",
        "Remove plugins.",
        user_only=True,
    ),
    Command(
        "plugins test",
        f"{__package__}.packages.commands:run_tests",
        "Run a plugin's tests beside rematch.",
    ),
)

scaffold = plugin_of(
    Command(
        "plugins new",
        f"{__package__}.packages.scaffold:new",
        "Write a working plugin, with tests, to start from.",
    )
)
