"""What Claude Code's live events and transcripts have in common."""

from rematch_core.api import Json, ToolCall
from rematch_harness_kit.patches import added_text

_TOOLS = {
    **dict.fromkeys(("Bash", "PowerShell", "Monitor"), "shell"),
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "NotebookEdit"), "edit"),
    "Write": "write",
    **dict.fromkeys(("Grep", "Glob", "LS"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "fetch"),
    **dict.fromkeys(("Task", "Agent"), "task"),
}
_PATH_FIELDS = ("file_path", "notebook_path", "path")
_CONTENT_FIELDS = ("content", "new_string", "new_source")

INTERRUPTED = "[Request interrupted by user"
REJECTED = "The user doesn't want to"
COMMAND_PREFIXES = ("<command-name>", "<command-message>", "<bash-input>")
#: Text that the host puts in the user's role, not always with a flag.
HOST_PREFIXES = (
    *(
        "<local-command-",
        "<bash-stdout>",
        "<bash-stderr>",
        "<task-notification>",
        "<agent-notification>",
    ),
    *("<system-reminder>", "<ide_", "<teammate-message", '{"task_id":', INTERRUPTED),
    "This session is being continued from a previous conversation",
    "Implement the following plan:",
    *(
        "Operation stopped by hook:",
        "Stop hook feedback:",
        "<user-prompt-submit-hook>",
        "Caveat: The messages below",
    ),
)


def tool_call(name: str, arguments: Json, call_id: str, agent: str, at: float = 0.0) -> ToolCall:
    tool = _TOOLS.get(name, name)
    rest = dict(arguments)
    call = ToolCall(id=call_id, at=at, agent=agent, tool=tool, input=rest)
    if tool == "shell":
        call.command = str(rest.pop("command", ""))
        return call
    call.paths = [rest.pop(field) for field in _PATH_FIELDS if isinstance(rest.get(field), str)]
    if tool in ("edit", "write"):
        edits = rest["edits"] if isinstance(rest.get("edits"), list) else []
        call.content = "\n".join(
            added_text(part.get("old_string"), part.pop(field))
            for part in (rest, *edits)
            for field in _CONTENT_FIELDS
            if field in part
        )
    return call


def rejection_reason(result: str) -> str:
    """What the user typed into a rejection. The host may add a note of its own after it."""
    return (
        result.partition("the user said:\n")[2]
        .partition("\n\nNote: The user's next message")[0]
        .strip()
    )


def is_slash_command(text: str) -> bool:
    word = text.split(maxsplit=1)[0] if text.startswith("/") else ""
    return len(word) > 1 and "/" not in word[1:]
