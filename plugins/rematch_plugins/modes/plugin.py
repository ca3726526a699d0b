"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, HookMode, Step, plugin_of

builtins = plugin_of(
    Command("builtins", help="The hooks that come with rematch."),
    Command("builtins ls", "rematch_plugins.modes.builtins:ls", "List the built-in entries."),
    Command(
        "builtins reinstall",
        "rematch_plugins.modes.builtins:reinstall",
        "Offer built-in entries for approval again.",
        user_only=True,
    ),
    Step("builtins", "setup", "rematch_plugins.modes.builtins_staging:stage_missing"),
)

block = plugin_of(
    HookMode(
        "block", "rematch_plugins.modes.settings:Block", "rematch_plugins.modes.block:Block", needs=frozenset({"deny"})
    )
)

require = plugin_of(
    HookMode(
        "require",
        "rematch_plugins.modes.settings:Require",
        "rematch_plugins.modes.require:Require",
        listens=("input", "call", "turn_end", "abort"),
        needs=frozenset({"continue-turn"}),
    )
)

retrieve = plugin_of(
    HookMode(
        "retrieve",
        "rematch_plugins.modes.settings:Retrieve",
        "rematch_plugins.modes.retrieve:Retrieve",
        listens=("input", "call", "request"),
        needs=frozenset({"add-context"}),
        prepare="rematch_plugins.modes.index:index_entry",
    )
)

stuck = plugin_of(
    HookMode(
        "stuck",
        "rematch_plugins.modes.settings:Stuck",
        "rematch_plugins.modes.stuck:Stuck",
        listens=("input", "call"),
        needs=frozenset({"deny"}),
    )
)

truncate = plugin_of(
    HookMode(
        "truncate",
        "rematch_plugins.modes.settings:Truncate",
        "rematch_plugins.modes.truncate:Truncate",
        listens=("request",),
        needs=frozenset({"rewrite-request"}),
    )
)
