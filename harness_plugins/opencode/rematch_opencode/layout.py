"""What OpenCode reads in a repository.

The session child loads this, so YAML waits until it is needed.
"""

from rematch_core import api


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    return f".opencode/agents/{name}.md", api.render_document(
        {"description": description, "mode": "subagent"}, prompt
    )


LAYOUT = api.TeamLayout(
    signs=(".opencode", "opencode.json", "opencode.jsonc"),
    skills=(".agents/skills", ".claude/skills", ".opencode/skills"),
    instructions=("AGENTS.md", "CLAUDE.md"),
    subagent=_subagent,
)
