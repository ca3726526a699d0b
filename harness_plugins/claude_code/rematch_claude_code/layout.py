"""What Claude Code reads in a repository.

The session child loads this, so YAML waits until it is needed.
"""

from rematch_core import api


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    return f".claude/agents/{name}.md", api.render_document(
        {"name": name, "description": description}, prompt
    )


LAYOUT = api.TeamLayout(
    signs=(".claude", "CLAUDE.md"),
    skills=(".claude/skills",),
    instructions=("CLAUDE.md", "AGENTS.md"),
    subagent=_subagent,
)
