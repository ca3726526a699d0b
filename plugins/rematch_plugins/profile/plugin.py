from collections.abc import Iterator

from rematch_core.api import Command, Provider, Section, hookimpl


@hookimpl
def rematch_commands() -> Iterator[Command]:
    def command(name: str, help: str, *, module: str = "commands", user_only: bool = True) -> Command:
        return Command(f"profile {name}", f"{__package__}.{module}:{name.replace('-', '_')}", help, user_only)

    yield Command("profile", help="Keep your machines' libraries and counters in step through git.")
    yield command("init", "Start a profile in an empty, private git repository.")
    yield command("adopt", "Join your profile from another machine.")
    yield command("sync", "Take in your other machines' changes, and send this one's.", user_only=False)
    yield command("status", "Show the last sync, and what waits or is held back.", user_only=False)
    yield command("restore", "Bring back a revision that lost to another machine's.", module="restoring")
    yield command("leave", "Stop syncing this machine.")
    yield command("install-launchd", "Write a launchd job that syncs on a schedule.")
    yield command("install-systemd", "Write a systemd user timer that syncs on a schedule.")


@hookimpl
def rematch_sections() -> Iterator[Section]:
    yield Section("profile", "digest", f"{__package__}.sections:digest", order=70)
    yield Section("profile", "status", f"{__package__}.sections:status", order=70)


@hookimpl
def rematch_providers() -> Iterator[Provider]:
    yield Provider("profile", "copies", f"{__package__}.forget:erase_copies")
