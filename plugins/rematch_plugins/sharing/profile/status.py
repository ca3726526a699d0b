"""This machine's link to its profile, and what `status` and the digest say of it."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from rematch_core.api import (
    ACTIVE,
    DAY,
    App,
    EntryState,
    Item,
    NewerFormat,
    RematchError,
    Root,
    one_line,
    parse_object,
    pretty_json,
    printable,
    write_atomic,
)

FORMAT = 1


@dataclass
class Link:
    remote: str
    #: The git branch.
    branch: str
    last_sync: float = 0.0
    #: Why the latest sync failed; empty if it did not.
    last_error: str = ""
    format: int = FORMAT

    def save(self, root: Root) -> None:
        write_atomic(link_file(root), pretty_json(asdict(self)))


def link_file(root: Root) -> Path:
    return root.path / "profile.json"


def find_link(root: Root) -> Link | None:
    path = link_file(root)
    if not path.exists():
        return None
    data = parse_object(path.read_bytes(), path)
    NewerFormat.check(data, FORMAT, path)
    kinds = {"remote": str, "branch": str, "last_sync": float, "last_error": str, "format": int}
    if {key: type(value) for key, value in data.items()} != kinds:
        raise RematchError(
            f"{path} is damaged. Delete it, and run `rematch profile adopt REMOTE` again."
        )
    return Link(**data)


def require_link(root: Root) -> Link:
    if link := find_link(root):
        return link
    raise RematchError(
        "This machine has no profile. Run `rematch profile init REMOTE` on your first machine, "
        "and `rematch profile adopt REMOTE` on the others."
    )


def digest(app: App) -> Iterator[Item]:
    if not (link := find_link(app.root)):
        return
    # A laptop is often offline, so one failure is no news.
    if link.last_error and time.time() - link.last_sync > DAY:
        yield Item(
            printable(f"rematch: {describe_link(link)}"), f"profile-failing-{link.last_sync:.0f}"
        )
    for state in app.library.entries():
        if state.overtaken and state.standing in ACTIVE:
            key = f"overtaken-{state.id}-{state.overtaken[-1][:12]}"
            yield Item(printable(f"rematch: {describe_overtaken(state)}"), key, branch=state.branch)


def status(app: App) -> Iterator[Item]:
    if link := find_link(app.root):
        yield Item(
            describe_link(link),
            "profile",
            {"remote": link.remote, "last_sync": link.last_sync or None},
        )


def describe_link(link: Link) -> str:
    when = time.strftime("last synced %Y-%m-%d %H:%M", time.localtime(link.last_sync))
    if link.last_error:
        failure = f" The latest sync failed: {one_line(link.last_error, 400)}"
    else:
        failure = ""
    return f"Profile: {link.remote}, {when if link.last_sync else 'never synced'}.{failure}"


def describe_overtaken(state: EntryState) -> str:
    return (
        f"{state.name} was changed on two machines at once. "
        f"`rematch profile restore {state.id}` shows what lost."
    )
