"""The plugins of this folder, one for each entry point in `pyproject.toml`."""

from rematch_core.api import Command, HookMode, Section, Step, plugin_of

_WHOLE_TURN = ("input", "command", "call", "firing", "turn_end", "abort")

builtins = plugin_of(
    Command(
        "builtins",
        help="The hooks that come with rematch.",
        topic="Write and test entries",
        order=425,
    ),
    Command("builtins ls", f"{__package__}.builtins:ls", "List the built-in entries."),
    Command(
        "builtins reinstall",
        f"{__package__}.builtins:reinstall",
        "Offer built-in entries for approval again.",
        user_only=True,
    ),
    Step("builtins", "setup", f"{__package__}.builtins:stage_missing"),
    Section("crashing-hooks", "doctor", f"{__package__}.crashes:crashing_hooks"),
)

block = plugin_of(
    HookMode(
        "block",
        f"{__package__}.settings:Block",
        f"{__package__}.block:Block",
        needs=frozenset({"deny"}),
    )
)

require = plugin_of(
    HookMode(
        "require",
        f"{__package__}.settings:Require",
        f"{__package__}.require:Require",
        listens=_WHOLE_TURN,
        needs=frozenset({"continue-turn"}),
        recalls=True,
    )
)

remind = plugin_of(
    HookMode(
        "remind",
        f"{__package__}.settings:Remind",
        f"{__package__}.remind:Remind",
        listens=_WHOLE_TURN,
        needs=frozenset({"add-context"}),
        recalls=True,
    )
)

review = plugin_of(
    HookMode(
        "review",
        f"{__package__}.settings:Review",
        f"{__package__}.review:Review",
        listens=_WHOLE_TURN,
        needs=frozenset({"continue-turn"}),
        recalls=True,
    )
)

retrieve = plugin_of(
    HookMode(
        "retrieve",
        f"{__package__}.settings:Retrieve",
        f"{__package__}.retrieve:Retrieve",
        listens=("input", "call", "request"),
        needs=frozenset({"add-context"}),
        prepare=f"{__package__}.index:index_entry",
    )
)

stuck = plugin_of(
    HookMode(
        "stuck",
        f"{__package__}.settings:Stuck",
        f"{__package__}.stuck:Stuck",
        listens=("input", "call", "result"),
        needs=frozenset({"deny"}),
    )
)

truncate = plugin_of(
    HookMode(
        "truncate",
        f"{__package__}.settings:Truncate",
        f"{__package__}.truncate:Truncate",
        listens=("request",),
        needs=frozenset({"rewrite-request"}),
    )
)
