"""Questions that one keypress answers."""

import sys
from collections.abc import Mapping

import typer

from rematch_core.api import App, EntryState, Reason, say
from rematch_plugins.kit.terminal import describe_standing

SKIP = "s"
QUIT = "q"


class Quit(Exception):
    """The user has had enough. What they decided so far stands."""


def ask_key(choices: Mapping[str, str]) -> str:
    """One of `choices`, or `SKIP`.

    Keys pressed before the question are dropped, so none answers what is unseen.
    """
    choices = {**choices, SKIP: "skip", QUIT: "quit"}
    say("  ".join(f"[{key}] {label}" for key, label in choices.items()), "bold")
    if sys.platform == "win32":  # elsewhere, `getchar` drops them
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    while (key := typer.getchar().lower()) not in choices:
        if not key:  # the terminal has gone
            raise Quit
    if key == QUIT:
        raise Quit
    return key


def approve_shown(app: App, state: EntryState) -> None:
    """Approve the revision in `state`, which is the one that was on the screen."""
    say(f"Approved. {describe_standing(app.gate.approve(state.id, state.current.hash))}")


def decline(app: App, state: EntryState) -> None:
    say(
        "Declined. "
        f"{describe_standing(app.gate.change(state.id, 'retire', 'user', Reason.DECLINED))}"
    )
