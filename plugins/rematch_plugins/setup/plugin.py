"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, Section, plugin_of

config = plugin_of(
    Command("config", "rematch_plugins.setup.config:show", "Read and set the policy."),
    Command("config get", "rematch_plugins.setup.config:get", "Print one setting."),
    Command("config set", "rematch_plugins.setup.config:set_value", "Change one setting.", user_only=True),
    Command("config unset", "rematch_plugins.setup.config:unset", "Return one setting to its default.", user_only=True),
)

demo = plugin_of(
    Command("demo", "rematch_plugins.setup.demo:demo", "See the whole loop on bundled sessions, in a temporary folder.")
)

doctor = plugin_of(
    Command(
        "doctor",
        "rematch_plugins.setup.doctor.command:doctor",
        "Check that events arrive, and say how to fix what is wrong.",
        user_options=("--repair",),
    ),
    Section("routes", "status", "rematch_plugins.setup.doctor.routes:status"),
    Section("routes", "doctor", "rematch_plugins.setup.doctor.routes:doctor"),
    Section("routes", "digest", "rematch_plugins.setup.doctor.routes:digest"),
)

init = plugin_of(
    Command(
        "init",
        "rematch_plugins.setup.init:init",
        "Find your hosts, install, and learn from your history.",
        user_only=True,
    )
)

install = plugin_of(
    Command(
        "install",
        "rematch_plugins.setup.install:install",
        "Start tracing a host's sessions, and offering entries in them.",
        user_only=True,
    ),
    Command(
        "uninstall",
        "rematch_plugins.setup.install:uninstall",
        "Take rematch out of a host. The library stays.",
        user_only=True,
    ),
    Command(
        "harnesses", "rematch_plugins.setup.install_harnesses:harnesses", "List the hosts, and what works in each."
    ),
    Command("completion", "rematch_plugins.setup.install:completion", "Print a shell's completion script."),
    Command("on", "rematch_plugins.setup.install:on", "Switch rematch back on.", user_only=True),
    Command(
        "off", "rematch_plugins.setup.install:off", "Stop tracing, offering and hooks in every session.", user_only=True
    ),
)

plugins = plugin_of(
    Command("plugins", help="The plugins that rematch is made of."),
    Command("plugins ls", "rematch_plugins.setup.packages.commands:ls", "List the plugins and what each provides."),
    Command(
        "plugins install",
        "rematch_plugins.setup.packages.commands_packages:install",
        "Install plugins with pip.",
        user_only=True,
    ),
    Command(
        "plugins uninstall",
        "rematch_plugins.setup.packages.commands_packages:uninstall",
        "Remove plugins.",
        user_only=True,
    ),
    Command(
        "plugins test",
        "rematch_plugins.setup.packages.commands_packages:run_tests",
        "Run a plugin's tests beside rematch.",
    ),
)

scaffold = plugin_of(
    Command(
        "plugins new",
        "rematch_plugins.setup.packages.scaffold:new",
        "Write a working plugin, with tests, to start from.",
    )
)
