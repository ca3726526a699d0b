from typing import Annotated

from typer import Argument

from rematch_core.api import App, Reason, RematchError, say
from rematch_plugins.kit.options import EntryId, Yes, confirm
from rematch_plugins.kit.terminal_wording import describe_standing
from rematch_plugins.library.diffs import entry_diff, say_diff


def restore(
    app: App,
    entry_id: EntryId,
    revision: Annotated[str, Argument(help="The start of its hash. By default, the latest that lost.")] = "",
    yes: Yes = False,
) -> None:
    """Show a revision that lost to another machine's change, and put it back. `library undo` reverses that."""
    app.gate.refresh()
    state = app.library.find(entry_id)
    found = [lost for lost in state.overtaken if lost.startswith(revision)]
    if not found:
        known = ", ".join(lost[:12] for lost in state.overtaken) or "none"
        raise RematchError(f"{state.name} has no such revision that lost to another machine's. It has: {known}.")
    entry = app.library.content(state, found[-1])
    if not entry.files:
        raise RematchError(f"That text of {state.name} was refused by lint, so it was not kept.")
    say_diff(entry_diff(app.library.content(state), entry))
    confirm(f"Make this change to {state.name}?", yes=yes)
    request = app.sessions.record_request(f"profile restore {state.name}", state.branch)
    say(describe_standing(app.gate.amend(state.id, entry, [request], actor="user", hold=True, cause=Reason.EDITED)))
