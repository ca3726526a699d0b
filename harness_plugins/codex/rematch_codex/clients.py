"""Carrying `REMATCH_OFF` from a terminal to Codex's background server.

In 0.177.4 that server runs every terminal's sessions in the environment of the one that started it,
and no event names a session's terminal. So the variable is read from the clients' own processes.
"""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import psutil

from rematch_codex.logins import host_arguments, option_values
from rematch_core.api import (
    OFF_VARIABLE,
    LiveSession,
    Runtime,
    Unrecorded,
    arguments_of,
    environment_of,
)

#: With one of these, a process of Codex runs no session on the background server.
_NO_CLIENT = frozenset(
    {"--no-daemon", "--cloud", "--version", "app-server", "exec-server", "exec", "e", "review"}
    | {"mcp", "login", "sandbox", "features", "debug", "doctor"}
)
#: With one of these, a client's sessions can be in any folder.
_ANY_FOLDER = frozenset({"agents", "resume", "fork", "--worktree"})
_IN_DOUBT = (
    f"off in this session, since a Codex with {OFF_VARIABLE} is open and may be this one. "
    "Start Codex with `--no-daemon` to keep them apart."
)


class _Client(NamedTuple):
    process: psutil.Process
    #: Empty if its sessions can be anywhere.
    folder: str
    is_off: bool


class OffSwitch:
    """Sets `runtime.switched_off` for the one thread that a child serves."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        #: The clients that the session may belong to. None until it has been looked up.
        self._owners: list[_Client] | None = None

    def follow_client(self, session: LiveSession, *, source: str = "") -> None:
        """For a start, with its `source`, and for a prompt."""
        if not self._is_shared or self._has_the_same_owners():
            return
        is_new = source == "startup" and self._owners is None
        self._owners = _possible_owners(session.cwd, is_new=is_new)
        switches = {client.is_off for client in self._owners}
        if switches:
            self._runtime.switched_off = any(switches)
        if len(switches) > 1:
            session.notices.tell(_IN_DOUBT)

    def follow_session(self, session: LiveSession) -> None:
        """For a subagent, and for the end, which comes a minute after the client has gone."""
        was_off = Unrecorded(self._runtime.root, session.key).until() == math.inf
        if was_off != self._runtime.switched_off and self._is_shared:
            self._runtime.switched_off = was_off

    def _has_the_same_owners(self) -> bool:
        """A session stays loaded after its client quits, and another may then resume it."""
        owners = self._owners or []
        return bool(owners) and all(client.process.is_running() for client in owners)

    @cached_property
    def _is_shared(self) -> bool:
        words = host_arguments()
        addresses = option_values(words, "--listen", "--listen")
        return "app-server" in words and any(not one.startswith("stdio") for one in addresses)


def _possible_owners(cwd: str, *, is_new: bool) -> list[_Client]:
    clients = _clients()
    if not is_new:
        return clients
    # This child was started with the thread, so a younger client did not open it.
    began = psutil.Process().create_time()
    older = [client for client in clients if client.process.create_time() <= began] or clients
    folders = ("", os.path.realpath(cwd))
    return [client for client in older if client.folder in folders] or older


def _clients() -> list[_Client]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, SystemError):
            if process.name().startswith("codex") and (client := _as_client(process)):
                process.create_time()  # it is remembered, in case the process exits
                found.append(client)
    return found


def _as_client(process: psutil.Process) -> _Client | None:
    words = arguments_of(process)[1:]
    if _NO_CLIENT.intersection(words):
        return None
    env = environment_of(process)
    if _home(env) != _home(os.environ):
        return None
    chosen = option_values(words, "-C", "--cd")[-1:]
    folder = os.path.realpath(os.path.join(process.cwd(), *chosen))
    if _ANY_FOLDER.intersection(words):
        folder = ""
    return _Client(process, folder, bool(env.get(OFF_VARIABLE)))


def _home(env: Mapping[str, str]) -> str:
    """Each of Codex's homes has a server of its own."""
    user = env.get("USERPROFILE") or env.get("HOME", "")
    return os.path.realpath(env.get("CODEX_HOME") or os.path.join(user, ".codex"))
