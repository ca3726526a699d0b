"""What the plugin adds to a folder's configuration when OpenCode starts. Nothing of it is saved."""

import os

from rematch_core.api import SHARED, Json, LiveSession, Runtime

#: Before the name of each of rematch's subagents, so that none replaces one of the user's.
AGENT_PREFIX = "rematch:"


def subagents(runtime: Runtime, session: LiveSession) -> Json:
    """The list is made once for a folder, before any model is chosen.

    A call of one that is not on offer is denied.
    """
    branches = (SHARED, *session.project.branches) if session.active else ()
    by_model = [
        entry
        for entry in runtime.snapshot.entries
        if entry.branch in branches and "model" in entry.when
    ]
    agents = [entry.agent for entry in (*session.entries, *by_model) if entry.agent]
    return {
        AGENT_PREFIX + agent["name"]: {
            "mode": "subagent",
            "description": agent["description"],
            "prompt": agent["prompt"],
        }
        for agent in agents
    }


def allow_reading(permission: Json, folder: str, worktree: str) -> Json:
    """The user's rules, then leave to read `folder`.

    The last match wins, and keys are patterns: one with a `?` goes last without moving the user's
    key of that name.
    """
    rules = permission | {"external_director?": {os.path.join(folder, "*"): "allow"}}
    # To allow one folder would bring back a tool that the user has switched off.
    if [rule for name, rule in permission.items() if name in ("read", "*")][-1:] != ["deny"]:
        # `read` is matched on the path from the worktree, which on Windows may be on another drive.
        same_drive = (
            os.path.splitdrive(folder)[0].lower() == os.path.splitdrive(worktree)[0].lower()
        )
        rules["rea?"] = {
            os.path.join(os.path.relpath(folder, worktree) if same_drive else folder, "*"): "allow"
        }
    return rules
