"""Telling the user from an agent. It stops the ordinary routes and accidents; it is no sandbox."""

import os
from collections.abc import Sequence

import psutil

from rematch_core.app import App
from rematch_core.base.errors import RematchError
from rematch_core.declarations import Harness
from rematch_core.session.ancestry import runs_under_host, session_harness

#: The capability of a host whose user approves from its own shell, which only variables tell from
#: the model's.
SHELL_APPROVAL = "shell-approval"


def require_user(app: App, command: str, among: Sequence[Harness] | None = None) -> None:
    """Refuse in the shell of an agent of any harness, or of one `among` those given."""
    # Windows virtual environments put a launcher between a Python process and its parent.
    if any(
        session_harness(app.root, p)
        for p in psutil.Process().parents()[: 1 if os.name == "posix" else 2]
    ):
        return  # a session child, acting on a command that the host says the user typed
    harnesses = app.plugins.all(Harness) if among is None else among
    marked = any(name in os.environ for harness in harnesses for name in harness.agent_variables)
    if not any(map(os.isatty, (0, 1, 2))):
        shared = (name for harness in harnesses for name in harness.shared_variables)
        marked = marked or any(name in os.environ for name in shared)
    # The environment can be cleared, but a host that is running a session child is still our
    # ancestor.
    watched = {harness.name for harness in harnesses if SHELL_APPROVAL not in harness.capabilities}
    if marked or runs_under_host(app.root, watched):
        raise RematchError(
            f"`rematch {command}` is for the user, not for an agent. "
            "Run it in a terminal of your own."
        )
