"""Keeping a subagent to the sessions that were offered it."""

from rematch_core.api import Answer, LiveSession


def deny_unoffered_subagent(session: LiveSession, answer: Answer, wanted: str, prefix: str) -> None:
    """Hosts list rendered subagents, whose names start with `prefix`, in every repository."""
    offered = {prefix + entry.agent["name"] for entry in session.entries if entry.agent}
    if wanted.startswith(prefix) and wanted not in offered:
        answer.deny = f"The subagent {wanted} is not approved for this repository. Use another."
