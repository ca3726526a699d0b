from rematch_core.api import Command, Provider, ShippingTarget, plugin_of

command = plugin_of(
    Command(
        "ship",
        f"{__package__}.command:ship",
        "Put an entry on a git branch for your team or your fork.",
        user_options=("--push", "--pr"),
    ),
    Provider("ship", "copies", f"{__package__}.shipped:name_copies"),
)
team = plugin_of(ShippingTarget("team", f"{__package__}.team:ship"))
fork = plugin_of(ShippingTarget("fork", f"{__package__}.fork:ship"))
