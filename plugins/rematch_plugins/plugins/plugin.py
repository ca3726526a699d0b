from collections.abc import Iterator

from rematch_core.api import Command, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    yield Command("plugins", help="The plugins that rematch is made of.")
    yield Command("plugins ls", f"{__package__}.command:ls", "List the plugins and what each provides.")
    yield Command("plugins install", f"{__package__}.packages:install", "Install plugins with pip.", user_only=True)
    yield Command("plugins uninstall", f"{__package__}.packages:uninstall", "Remove plugins.", user_only=True)
    yield Command("plugins test", f"{__package__}.packages:run_tests", "Run a plugin's tests beside rematch.")
