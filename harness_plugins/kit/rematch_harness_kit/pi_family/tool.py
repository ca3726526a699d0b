"""The model's read-only view of the library."""

from rematch_core.api import SKILL, LiveSession, Root

#: The tool that the adapter gives its host.
TOOL = {
    "name": "rematch",
    "label": "rematch",
    "description": (
        "Read the user's standing corrections: list those that apply here, "
        "or give one's name for its text."
    ),
    "parameters": {
        "type": "object",
        "properties": {"name": {"type": "string", "description": "An entry to read"}},
    },
    "loadMode": "essential",  # without it, omp leaves the tool out of the list
    "approval": "read",
}


def tool_text(session: LiveSession, root: Root, name: str) -> str:
    """Only what the session was offered.

    Pending text is not for the model, and nothing is marked as seen.
    """
    if not session.active:
        return "rematch is off here."
    if name:
        entry = next((entry for entry in session.entries if entry.name == name), None)
        if entry is None:
            return (
                f"No entry named {name} applies here. "
                "Call this tool with no name to list those that do."
            )
        if entry.folder:
            skill = (entry.skill_folder(root) / SKILL).read_text(encoding="utf-8")
        else:
            skill = ""
        parts = (skill, entry.fragment, entry.agent.get("description"), entry.hook.get("condition"))
        return "\n\n".join(filter(None, parts))
    lines = [
        f"- {entry.name} ({entry.status}): "
        + (
            entry.description
            or entry.hook.get("condition")
            or entry.agent.get("description")
            or "prompt text"
        )
        for entry in session.entries
    ]
    waiting = ", ".join(item.data["name"] for item in session.digest.items() if item.revision)
    text = "\n".join(lines or ["No entry applies here."])
    if waiting:
        text += f"\nOnly the user can approve: {waiting}."
    return text
