"""What Pi reads in a repository."""

from rematch_core.api import TeamLayout

LAYOUT = TeamLayout(
    signs=(".pi",),
    skills=(".agents/skills", ".pi/skills"),
    instructions=("AGENTS.md", "CLAUDE.md"),
    # Only in a trusted project, so the adapter looks at the prompt instead.
    lists_triggers=False,
)
