"""What omp reads in a repository.

The session child loads this, so YAML waits until it is needed.
"""

from rematch_core import api


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    return f".omp/agents/{name}.md", api.render_document(
        {"name": name, "description": description}, prompt
    )


LAYOUT = api.TeamLayout(
    signs=(".omp",),
    skills=tuple(
        f".{host}/skills"
        for host in ("omp", "claude", "agents", "agent", "codex", "opencode", "github")
    ),
    instructions=(".omp/AGENTS.md", "AGENTS.md", "CLAUDE.md"),
    subagent=_subagent,
    never_create=(".omp/AGENTS.md",),
)
