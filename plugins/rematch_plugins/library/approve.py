from typing import Annotated

from typer import Option

from rematch_core.api import (
    App,
    Item,
    Refused,
    RematchError,
    has_seen,
    mark_seen,
    mark_shown,
    run_setup,
    say,
    say_json,
)
from rematch_plugins.kit.options import AsJson, EntryId, Yes, confirm
from rematch_plugins.kit.terminal import describe_standing
from rematch_plugins.library import keys
from rematch_plugins.library.diffs import say_pending


def digest(app: App, as_json: AsJson = False) -> None:
    """Show what waits for approval, and news that you have not seen.

    It prints nothing when there is none.
    """
    run_setup(app)
    app.gate.refresh()
    items = [
        item for item in app.sections("digest") if item.revision or not has_seen(app.root, item.key)
    ]
    items = list({item.key: item for item in items}.values())
    if as_json:
        say_json(
            [{"id": item.entry or None, **(item.data or {}), "text": _text(item)} for item in items]
        )
    elif items:
        say("\n\n".join(map(_text, items)))
        for item in items:
            if not item.revision:
                mark_shown(app.root, item)


def _text(item: Item) -> str:
    if not item.revision:
        return item.text
    name = item.data["name"]
    return (
        f"{item.text}\nAnswer with `rematch library approve {name}` or "
        f"`rematch library decline {name}`."
    )


def approve(
    app: App,
    entry_id: EntryId,
    yes: Yes = False,
    revision: Annotated[str, Option(help="Approve only if the content still has this hash.")] = "",
    if_seen: Annotated[bool, Option("--if-seen", hidden=True)] = False,
) -> None:
    """Show all that is pending in an entry, then approve it.

    Approving waives the lint findings that were shown.
    """
    app.gate.refresh()
    state = app.library.find(entry_id)
    if not state.current.sound:
        raise Refused(state.name, app.library.report(state).findings)
    if not state.pending:
        raise RematchError(f"{state.name} has nothing to approve: it is {state.status}.")
    say_pending(app, state)
    # A session's command cannot ask a question, so it takes a second go when the user has yet to
    # see the content.
    if if_seen and not has_seen(app.root, state.current.hash):
        mark_seen(app.root, state.current.hash)
        say(
            "Not approved yet, since you had not been shown all of this. "
            "Give the command again to approve it."
        )
        return
    confirm(f"Approve {'+'.join(state.pending)} of {state.name}?", yes=yes)
    say(
        f"Approved. {describe_standing(app.gate.approve(state.id, revision or state.current.hash))}"
    )


def decline(app: App, entry_id: EntryId) -> None:
    """Decline a pending entry. That retires it, and it is not proposed again."""
    app.gate.refresh()
    state = app.library.find(entry_id)
    if not state.pending and state.status != "refused":
        raise RematchError(
            f"{state.name} has nothing pending: it is {state.status}. See `rematch library retire`."
        )
    keys.decline(app, state)
