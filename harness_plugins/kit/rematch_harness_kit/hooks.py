"""Hooks in the shape that Claude Code and Codex share."""

import json
import sys
from collections.abc import Callable

from rematch_core.api import Answer, Json, LiveSession, Runtime
from rematch_harness_kit import mcp
from rematch_harness_kit.launcher import SERVE


def run_hooks(runtime: Runtime, arguments: list[str], handle: Callable[[Json], Json]) -> None:
    """Be the warm child, or the command hook for an event that cannot reach it."""
    if arguments == [SERVE]:
        mcp.serve(runtime.root, handle)
    elif output := handle(json.load(sys.stdin.buffer)):
        print(json.dumps(output))


def hook_output(event: str, answer: Answer, notice: str = "") -> Json:
    """`notice` is shown to the user, and not to the model."""
    specific: Json = {}
    if answer.deny:
        specific = {"permissionDecision": "deny", "permissionDecisionReason": answer.deny}
    elif answer.allow:
        specific = {"permissionDecision": "allow"}
    if context := "\n\n".join(filter(None, [answer.offer, *answer.context])):
        specific["additionalContext"] = context
    output: Json = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    if not notice:
        return output
    return output | {"systemMessage": notice}


def deny_unoffered_subagent(session: LiveSession, answer: Answer, wanted: str, prefix: str) -> None:
    """Hosts list rendered subagents, whose names start with `prefix`, in every repository."""
    offered = {prefix + entry.agent["name"] for entry in session.entries if entry.agent}
    if wanted.startswith(prefix) and wanted not in offered:
        answer.deny = f"The subagent {wanted} is not approved for this repository. Use another."
