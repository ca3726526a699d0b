import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, confirm

from rematch_core.api import (
    AGENT,
    SKILL,
    SPEC,
    Action,
    App,
    Ballot,
    Entry,
    EntryState,
    Reason,
    Refused,
    RematchError,
    Report,
    Vote,
    changed_last,
    pretty_json,
    say,
)
from rematch_plugins.kit.options import BranchName, EntryId, resolve_branch
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.library.one_line import said_once
from rematch_plugins.library.outdated_hooks import no_longer_enforces
from rematch_plugins.library.undo import undo_action
from rematch_plugins.reflection.hooks import hooks_of

#: By the journal's event.
_ACTIONS = {
    "staged": "creation",
    "edited": "edit",
    "approved": "approval",
    "moved": "move",
    "retire": "retirement",
    "fail": "retirement",
}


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
    state = app.library.get(state.id)
    path = app.library.path(state) / (
        file or {"skill": SKILL, "agent": AGENT, "hook": SPEC}[state.kind]
    )
    before = app.library.report(state, state.last_good)
    earlier = app.library.content(state, state.last_good)
    editor = (
        os.environ.get("VISUAL")
        or os.environ.get("EDITOR")
        or ("notepad" if os.name == "nt" else "vi")
    )
    failed = _open(editor, path, app.library.content(state))
    app.gate.refresh()
    state = app.library.get(state.id)
    if state.current.findings and not state.approved:
        refusal = Refused(state.name, app.library.report(state).findings)
        raise RematchError(
            f"{refusal}\nYour edit is saved, but the entry is not offered as it stands."
        )
    state = _offer_old_patterns(app, state, earlier, before)
    _withdraw_outdated_hooks(app, state, before)
    if failed:
        raise RematchError(f"{editor} exited with status {failed}. {describe_standing(state)}")
    _report(state)


def _open(editor: str, path: Path, content: Entry) -> int:
    """Returns the editor's exit status."""
    command = shlex.split(editor, posix=os.name == "posix")
    if path.name != SKILL or (once := said_once(content)) == content.text(SKILL):
        return subprocess.call([*command, str(path)])
    # In a copy, so that leaving the editor without saving is no edit.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / SKILL
        copy.write_bytes(once.encode())
        status = subprocess.call([*command, str(copy)])
        if (edited := copy.read_bytes()) != once.encode():
            path.write_bytes(edited)
    return status


def _offer_old_patterns(app: App, state: EntryState, earlier: Entry, before: Report) -> EntryState:
    """Code drops them in doubt, but the person who reworded the line can tell."""
    after = app.library.report(state)
    were_dropped = (before.mistake or before.omission) and not (after.mistake or after.omission)
    if not (were_dropped and before.description != after.description and sys.stdin.isatty()):
        return state
    say(f"These calls counted as breaking it:\n{pretty_json(before.mistake or before.omission)}")
    if not confirm("Do they still, under its new words?", default=False):
        return state
    (app.library.path(state) / SPEC).write_bytes(earlier.files[SPEC])
    app.gate.refresh()
    return app.library.get(state.id)


def _withdraw_outdated_hooks(app: App, state: EntryState, before: Report) -> None:
    """A hook would go on enforcing what the rule used to say."""
    after = app.library.report(state)
    same_calls = (before.mistake, before.omission) == (after.mistake, after.omission)
    for hook in hooks_of(app, state):
        says_otherwise = no_longer_enforces(app, hook, before.description, after.description)
        if (says_otherwise or not same_calls) and hook.allows("retire", "rematch"):
            app.gate.change(hook.id, "retire", "rematch", Reason.SUPERSEDED.cause(entry=state.id))
            say(
                f"{hook.name} enforced the old rule, so it is retired. "
                f"`rematch enforce {state.name}` makes a new hook."
            )
    if before.description != after.description and (before.mistake or before.omission):
        say(_about_calls(after, same=same_calls))
        say(f"`rematch library edit {state.name} {SPEC}` opens its patterns.")


def _about_calls(report: Report, *, same: bool) -> str:
    if same:
        return "The calls that count as breaking it are as they were."
    if report.mistake or report.omission:
        return "The calls that count as breaking it now follow its new words."
    return "Its patterns may not fit its new words, so no calls count as breaking it now."


def _change(app: App, entry_id: str, action: Action, reason: Reason) -> list[EntryState]:
    """Change a rule, and then its hooks likewise."""
    state = app.library.find(entry_id)
    hooks = [hook for hook in hooks_of(app, state) if hook.allows(action, "user")]
    if action == "enable":
        # One that was disabled by itself, earlier, stays so.
        hooks = [hook for hook in hooks if hook.changed >= state.changed]
    with app.store.transaction():
        return [app.gate.change(one.id, action, "user", reason) for one in [state, *hooks]]


def disable(app: App, entry_id: EntryId) -> None:
    """Withdraw an entry, with its hooks, until it is enabled.

    This counts as one session with harm.
    """
    with app.store.transaction():
        state, *hooks = _change(app, entry_id, "disable", Reason.DISABLED)
        app.votes.cast(state.id, _disabling(state.changed, "harm"), Reason.USER_DISABLED)
    _report(state, *hooks)


def enable(app: App, entry_id: EntryId) -> None:
    _report(*_change(app, entry_id, "enable", Reason.ENABLED))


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
        str | None, Argument(metavar="REPOSITORY", help="Its name, a folder, or `shared`.")
    ] = None,
    branch: BranchName = None,
) -> None:
    if not (to or branch):
        raise RematchError("Say where to: `rematch library move ID REPOSITORY`.")
    state = app.library.find(entry_id)
    target = resolve_branch(app, to or branch)
    entries = [state, *hooks_of(app, state)]
    with app.store.transaction():
        moved = [app.gate.move(one.id, target, "user", Reason.MOVED) for one in entries]
    _report(*moved)


def retire(app: App, entry_id: EntryId) -> None:
    _report(*_change(app, entry_id, "retire", Reason.RETIRED_BY_USER))


def undo(
    app: App,
    entry_id: Annotated[
        str | None, Argument(metavar="[ID]", help="By default, the entry changed last.")
    ] = None,
) -> None:
    """Reverse an entry's latest change: an edit, approval, move, pin, disable or
    retirement, or its creation.

    What changed with it goes back too: its hooks, and a rule that it replaced.
    """
    app.gate.refresh()
    wanted = entry_id or changed_last(app)
    if not wanted:
        raise RematchError("There is nothing to undo.")
    row, states = undo_action(app, app.library.find(wanted))
    app.votes.cast(row.entry, _disabling(row.at, "none"), Reason.USER_TOOK_BACK)
    say(f"Undid the {_ACTIONS.get(row.event, 'last change')} of {states[0].name}.")
    _report(*states)


def _disabling(at: float, vote: Vote) -> Ballot:
    return Ballot(f"disable-{at}", f"disable-{at}", vote, at)


def _report(*states: EntryState) -> None:
    for state in states:
        say(describe_standing(state))
