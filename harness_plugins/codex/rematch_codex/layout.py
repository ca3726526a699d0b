"""What Codex reads in a repository.

The session child loads this, so TOML waits until it is needed.
"""

from rematch_core.api import TeamLayout


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    import tomlkit

    fields = {"name": name, "description": description, "developer_instructions": prompt}
    return f".codex/agents/{name}.toml", tomlkit.dumps(fields)


LAYOUT = TeamLayout(
    signs=(".codex", ".agents", "AGENTS.md"),
    skills=(".agents/skills", ".codex/skills"),
    instructions=("AGENTS.md",),
    subagent=_subagent,
    # Codex lists a skill's name and path but not its description.
    lists_triggers=False,
)
