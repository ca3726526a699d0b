"""What Gemini CLI reads in a repository.

The session child loads this, so YAML waits until it is needed.
"""

from rematch_core import api


def _subagent(name: str, description: str, prompt: str) -> tuple[str, str]:
    fields = {"name": name, "description": description}
    return f".gemini/agents/{name}.md", api.render_document(fields, prompt)


LAYOUT = api.TeamLayout(
    signs=(".gemini", "GEMINI.md"),
    skills=(".agents/skills", ".gemini/skills"),
    instructions=("GEMINI.md",),
    subagent=_subagent,
    # It looks for skills only in the folder where it starts, but for GEMINI.md above that too.
    lists_triggers=False,
)
