from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import App, Json, plural, say, say_json, write_atomic
from rematch_plugins.kit.options import AsJson, DryRun
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.sharing.profile import sync as syncing
from rematch_plugins.sharing.profile import timers
from rematch_plugins.sharing.profile.outbox import Outgoing, pack
from rematch_plugins.sharing.profile.remote import address
from rematch_plugins.sharing.profile.remote_index import RemoteIndex
from rematch_plugins.sharing.profile.status import (
    describe_link,
    describe_overtaken,
    find_link,
    link_file,
    require_link,
)

RemoteName = Annotated[
    str, Argument(metavar="REMOTE", help="The address or path of a private git repository.")
]
Every = Annotated[int, Option(metavar="MINUTES", min=1, max=10_080, help="The time between syncs.")]
_TRUST = "Keep it private: whoever can push to it can put lessons in front of your agents."
_LISTED = 20


def init(app: App, remote: RemoteName, dry_run: DryRun = False) -> None:
    """Start a profile in an empty, private git repository, and send this machine's library and
    counters to it.
    """
    _run(
        app,
        lambda: syncing.join(app, address(remote), create=True, dry_run=dry_run),
        dry_run=dry_run,
    )
    if not dry_run:
        say(f"On your other machines, run `rematch profile adopt` with this repository. {_TRUST}")


def adopt(app: App, remote: RemoteName, dry_run: DryRun = False) -> None:
    """Join a profile of your own, and merge this machine's library with it.

    Its plain lessons go live here.
    """
    _run(
        app,
        lambda: syncing.join(app, address(remote), create=False, dry_run=dry_run),
        dry_run=dry_run,
    )
    if not dry_run:
        say(f"This machine now shares the profile. {_TRUST}")


def sync(app: App, dry_run: DryRun = False) -> None:
    _run(app, lambda: syncing.sync(app, dry_run=dry_run), dry_run=dry_run)


def status(app: App, as_json: AsJson = False) -> None:
    """Show the last sync, what waits to be sent and what is held back.

    The remote is not contacted.
    """
    link = find_link(app.root) if as_json else require_link(app.root)
    if link is None:
        say_json({"remote": None})
        return
    app.take_in_edits()
    index = RemoteIndex(app)
    outgoing = pack(app, index)
    machines = index.machines()
    clashed = [state for state in app.library.entries() if state.overtaken]
    scheduled = [str(path) for schedule in timers.installed(app.root) for path in schedule.files]
    if as_json:
        answer: Json = {
            "remote": link.remote,
            "branch": link.branch,
            "machine": app.journal.machine,
        }
        answer |= {
            "machines": machines,
            "last_sync": link.last_sync or None,
            "last_error": link.last_error or None,
        }
        answer |= {
            "unsent": len(outgoing.rows),
            "sending": not outgoing.closed,
            "withheld": outgoing.withheld,
        }
        lost = [
            {"id": state.id, "name": state.name, "revisions": state.overtaken} for state in clashed
        ]
        say_json(answer | {"overtaken": lost, "schedule": scheduled})
        return
    say(describe_link(link))
    say(
        f"It has changes from {plural(len(machines), 'machine')}. "
        f"This one has {_changes(len(outgoing.rows))} to send."
    )
    _say_withheld(outgoing)
    for state in clashed:
        say(describe_overtaken(state))
    if scheduled:
        say(f"Schedule: {', '.join(scheduled)}")


def leave(app: App) -> None:
    """Stop syncing this machine. Its library and the repository stay as they are."""
    with syncing.locked(app):
        link = require_link(app.root)
        link_file(app.root).unlink()
    say(f"This machine no longer syncs with {link.remote}.")
    for schedule in timers.installed(app.root):
        say(
            f"To stop its schedule, run `{schedule.disable}` and delete "
            f"{' and '.join(map(str, schedule.files))}."
        )


def install_launchd(app: App, every: Every = 30, dry_run: DryRun = False) -> None:
    _install(app, timers.launchd(app.root, every), dry_run=dry_run)


def install_systemd(app: App, every: Every = 30, dry_run: DryRun = False) -> None:
    _install(app, timers.systemd(app.root, every), dry_run=dry_run)


def _install(app: App, schedule: timers.Schedule, *, dry_run: bool) -> None:
    require_link(app.root)
    for path, body in schedule.files.items():
        if dry_run:
            say(f"Would write {path}:\n{body.decode(errors='replace')}")
        else:
            write_atomic(path, body, 0o644)
            say(f"Wrote {path}")
    say(f"To switch it on:\n  {schedule.enable}\nTo switch it off:\n  {schedule.disable}")


def _run(app: App, work: Callable[[], syncing.Outcome], *, dry_run: bool) -> None:
    app.take_in_edits()
    before = {state.id: state for state in app.library.entries()}
    outcome = work()
    received = _changes(outcome.received)
    sent = _changes(len(outcome.outgoing.rows))
    if dry_run:
        say(f"Would receive {received} and send {sent}.")
        names = {row.data.name for row in outcome.outgoing.rows if row.event == "staged"}
        if names:
            say(f"Entries that would be new to the profile: {', '.join(sorted(names))}.")
    else:
        say(f"Received {received} and sent {sent}.")
    lines = []
    for state in app.library.entries():
        old = before.pop(state.id, None)
        if (
            not old
            or describe_standing(old) != describe_standing(state)
            or old.current.hash != state.current.hash
        ):
            lines.append(describe_standing(state))
        if set(state.overtaken) - set(old.overtaken if old else ()):
            lines.insert(0, describe_overtaken(state))
    lines = [
        f"{state.name} was erased, as its source was forgotten." for state in before.values()
    ] + lines
    for line in lines[:_LISTED]:
        say(line)
    if len(lines) > _LISTED:
        say(f"And {len(lines) - _LISTED:,} more: see `rematch library ls`.")
    _say_withheld(outcome.outgoing)


def _say_withheld(outgoing: Outgoing) -> None:
    if outgoing.closed:
        say(outgoing.closed)
    for item in outgoing.withheld[:_LISTED]:
        say(f"The present text of {item['name']} stays on this machine: {item['reasons'][0]}")
    if len(outgoing.withheld) > _LISTED:
        say(
            f"So do {len(outgoing.withheld) - _LISTED:,} more: see `rematch profile status --json`."
        )


def _changes(count: int) -> str:
    return plural(count, "change")
