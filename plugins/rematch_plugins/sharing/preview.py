"""Giving an entry to others: only its live parts, and for an export only after the user
has read it.
"""

import sys
from contextlib import suppress

import typer

from rematch_core.api import (
    AGENT,
    FRAGMENT,
    SKILL,
    Entry,
    EntryState,
    RematchError,
    repository_name,
)
from rematch_plugins.library.diffs import entry_diff, say_diff
from rematch_plugins.sharing.outbound import Outbound, Withheld

#: The start of the paths that belong to each part of an entry.
_PARTS = {"scripts": "scripts/", "agent": AGENT, "prompt": FRAGMENT, "text": SKILL}


def live_candidate(
    outbound: Outbound, state: EntryState, *, transfer: bool = False
) -> tuple[Entry, str]:
    """What sessions get of an entry, as it may leave, and its revision."""
    if not (live := state.live):
        raise Withheld(
            state.name, [f"It is {state.status}, and only an entry that is in use is passed on."]
        )
    entry = outbound.candidate(state, live.revision, transfer=transfer)
    waiting = tuple(start for part, start in _PARTS.items() if part not in live.parts)
    files = {path: body for path, body in entry.files.items() if not path.startswith(waiting)}
    return Entry(entry.name, files), live.revision


def show_leaving(outbound: Outbound, state: EntryState, entry: Entry) -> None:
    """The difference from what the user last let go, or all of it."""
    before = Entry(state.name, {})
    cleared = outbound.last_cleared(state)
    if cleared:
        with suppress(Withheld):
            earlier = outbound.candidate(state, cleared["hash"])
            if earlier.revision == cleared["shown"]:
                before = earlier
    say_diff(
        f"{state.name} ({repository_name(state.branch)}) would leave this machine:\n"
        f"{entry_diff(before, entry)}"
    )


def ask_to_leave(outbound: Outbound, state: EntryState, entry: Entry, *, yes: bool) -> bool:
    if outbound.is_cleared(state, entry):
        return True
    if not yes and not sys.stdin.isatty():
        raise RematchError(
            "There is no terminal to ask in. Read it with --dry-run, then pass --yes to go ahead."
        )
    show_leaving(outbound, state, entry)
    return yes or typer.confirm(f"Let {state.name} leave?")
