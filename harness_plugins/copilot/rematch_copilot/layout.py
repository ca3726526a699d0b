"""What Copilot CLI reads in a repository.

The session child loads this, so YAML waits until it is needed.
"""

from rematch_core import api


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    fields = {"name": name, "description": description}
    return f".github/agents/{name}.agent.md", api.render_document(fields, prompt)


LAYOUT = api.TeamLayout(
    signs=(".github/copilot-instructions.md", ".github/instructions", ".github/copilot"),
    skills=(".agents/skills", ".claude/skills", ".github/skills"),
    instructions=("AGENTS.md", ".github/copilot-instructions.md", "CLAUDE.md", "GEMINI.md"),
    subagent=_subagent,
)
