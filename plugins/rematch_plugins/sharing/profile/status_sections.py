"""What the digest and `rematch status` say about the profile. Without one they say nothing, and load little."""

import time
from collections.abc import Iterator

from rematch_core.api import ACTIVE, DAY, App, EntryState, Item, one_line, printable
from rematch_plugins.sharing.profile.status import Link, find_link


def digest(app: App) -> Iterator[Item]:
    if not (link := find_link(app.root)):
        return
    # A laptop is often offline, so one failure is no news.
    if link.last_error and time.time() - link.last_sync > DAY:
        yield Item(printable(f"rematch: {describe_link(link)}"), f"profile-failing-{link.last_sync:.0f}")
    for state in app.library.entries():
        if state.overtaken and state.standing in ACTIVE:
            key = f"overtaken-{state.id}-{state.overtaken[-1][:12]}"
            yield Item(printable(f"rematch: {describe_overtaken(state)}"), key, branch=state.branch)


def status(app: App) -> Iterator[Item]:
    if link := find_link(app.root):
        yield Item(describe_link(link), "profile", {"remote": link.remote, "last_sync": link.last_sync or None})


def describe_link(link: Link) -> str:
    when = time.strftime("last synced %Y-%m-%d %H:%M", time.localtime(link.last_sync))
    failure = f" The latest sync failed: {one_line(link.last_error, 400)}" if link.last_error else ""
    return f"Profile: {link.remote}, {when if link.last_sync else 'never synced'}.{failure}"


def describe_overtaken(state: EntryState) -> str:
    return f"{state.name} was changed on two machines at once. `rematch profile restore {state.id}` shows what lost."
