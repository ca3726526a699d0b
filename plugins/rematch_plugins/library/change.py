import os
import shlex
import subprocess
from typing import Annotated

from typer import Argument

from rematch_core.api import (
    AGENT,
    SKILL,
    SPEC,
    App,
    Ballot,
    EntryState,
    Reason,
    Refused,
    RematchError,
    Vote,
    changed_last,
    say,
)
from rematch_plugins.kit.options import BranchName, EntryId, resolve_branch
from rematch_plugins.kit.terminal import describe_standing


def edit(
    app: App,
    entry_id: EntryId,
    file: Annotated[str | None, Argument(help="The file to open, such as entry.json.")] = None,
) -> None:
    """Open an entry in $VISUAL or $EDITOR, then check it.

    What needs approval waits for it again.
    """
    state = app.library.find(entry_id)
    app.gate.restore_folder(state.id)
    path = app.library.path(state) / (
        file or {"skill": SKILL, "agent": AGENT, "hook": SPEC}[state.kind]
    )
    editor = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or ("notepad" if os.name == "nt" else "vi")
    )
    failed = subprocess.call([*shlex.split(editor, posix=os.name == "posix"), str(path)])
    app.gate.refresh()
    state = app.library.get(state.id)
    if state.current.findings and not state.approved:
        refusal = Refused(state.name, app.library.report(state).findings)
        raise RematchError(
            f"{refusal}\nYour edit is saved, but the entry is not offered as it stands."
        )
    if failed:
        raise RematchError(f"{editor} exited with status {failed}. {describe_standing(state)}")
    _report(state)


def disable(app: App, entry_id: EntryId) -> None:
    """Withdraw an entry until it is enabled. This counts as one session with harm."""
    with app.store.transaction():
        state = app.gate.change(app.library.find(entry_id).id, "disable", "user", Reason.DISABLED)
        app.votes.cast(state.id, _disabling(state.changed, "harm"), Reason.USER_DISABLED)
    _report(state)


def enable(app: App, entry_id: EntryId) -> None:
    _report(app.gate.change(app.library.find(entry_id).id, "enable", "user", Reason.ENABLED))


def pin(app: App, entry_id: EntryId) -> None:
    """Keep rematch from changing or retiring an entry.

    One that the counters have retired comes back.
    """
    state = app.gate.pin(app.library.find(entry_id).id, pinned=True)
    if state.standing == "failed":
        state = app.gate.change(state.id, "revive", "user", Reason.PINNED)
    say(f"Pinned. {describe_standing(state)}")


def unpin(app: App, entry_id: EntryId) -> None:
    say(f"{app.gate.pin(app.library.find(entry_id).id, pinned=False).name} is no longer pinned.")


def move(
    app: App,
    entry_id: EntryId,
    to: Annotated[
        str | None, Argument(metavar="BRANCH", help="`shared`, a branch, or a folder.")
    ] = None,
    branch: BranchName = None,
) -> None:
    if not (to or branch):
        raise RematchError("Say where to: `rematch library move ID BRANCH`.")
    _report(
        app.gate.move(
            app.library.find(entry_id).id, resolve_branch(app, to or branch), "user", Reason.MOVED
        )
    )


def retire(app: App, entry_id: EntryId) -> None:
    _report(
        app.gate.change(app.library.find(entry_id).id, "retire", "user", Reason.RETIRED_BY_USER)
    )


def undo(
    app: App,
    entry_id: Annotated[
        str | None, Argument(metavar="[ID]", help="By default, the entry changed last.")
    ] = None,
) -> None:
    """Reverse an entry's latest change: an edit, approval, move, pin, disable or
    retirement, or its creation.
    """
    app.gate.refresh()
    wanted = entry_id or changed_last(app)
    if not wanted:
        raise RematchError("There is nothing to undo.")
    state = app.gate.undo(app.library.find(wanted).id)
    row = list(app.journal.rows(state.id, "undone"))[-1]
    app.votes.cast(state.id, _disabling(row.data["undoes"], "none"), Reason.USER_TOOK_BACK)
    say(f"{row.cause.capitalize()}. {describe_standing(state)}")


def _disabling(at: float, vote: Vote) -> Ballot:
    return Ballot(f"disable-{at}", f"disable-{at}", vote, at)


def _report(state: EntryState) -> None:
    say(describe_standing(state))
