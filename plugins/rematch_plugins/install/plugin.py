from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command(
        "install",
        f"{__package__}.commands:install",
        "Start tracing a host's sessions, and offering entries in them.",
        user_only=True,
    )
    yield Command(
        "uninstall",
        f"{__package__}.commands:uninstall",
        "Take rematch out of a host. The library stays.",
        user_only=True,
    )
    yield Command("harnesses", f"{__package__}.harnesses:harnesses", "List the hosts, and what works in each.")
    yield Command("completion", f"{__package__}.commands:completion", "Print a shell's completion script.")
    yield Command("on", f"{__package__}.commands:on", "Switch rematch back on.", user_only=True)
    yield Command(
        "off", f"{__package__}.commands:off", "Stop tracing, offering and hooks in every session.", user_only=True
    )
