"""What Claude Code's live events and transcripts have in common."""

import re

from rematch_core.api import Input, Json, ToolCall, typed_text
from rematch_harness_kit.answers import free_text, joined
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
QUESTION_TOOL = "AskUserQuestion"
#: The host puts the plugin's name before its commands and subagents.
PREFIX = "rematch:"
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


def is_host_text(text: str) -> bool:
    """A reminder or an editor's note can share its block with the prompt.

    The host's other texts stand alone.
    """
    if text.startswith(("<system-reminder>", "<ide_")):
        text = typed_text(text)
        return not text or text.startswith(HOST_PREFIXES)
    return text.startswith(HOST_PREFIXES)


def command_input(text: str) -> Input | None:
    """A slash command, as typed or as stored, if it says something to the agent.

    `/clear` and `/model x` do not.
    """
    if not is_slash_command(text):
        name = re.search(r"<command-name>/?(.+?)</command-name>", text)
        if name is None or not text.startswith("<command-"):
            return None
        arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
        # The host's own commands are stored with their name first, and skills and custom ones with
        # a message.
        if text.startswith("<command-name>") and arguments.isascii() and len(arguments.split()) < 2:
            return None
        text = f"/{name[1]} {arguments}".strip()
    return None if text.startswith(f"/{PREFIX}") else Input(text=text, how="command", counted=False)


def plan_feedback(text: str) -> str:
    """The note that was typed with "yes, clear context".

    It ends the host's hand-off of the plan.
    """
    _, marker, note = text.rpartition("\n\nUser feedback on this plan: ")
    return note.strip() if marker and text.startswith("Implement the following plan:") else ""


def typed_answers(dialog: Json) -> str:
    """What was typed into a question dialog, and not picked from it."""
    texts = []
    for question in dialog.get("questions") or ():
        answer = (dialog.get("answers") or {}).get(question["question"]) or ""
        labels = [option["label"] for option in question.get("options") or ()]
        notes = (dialog.get("annotations") or {}).get(question["question"]) or {}
        picked_or_typed = answer if isinstance(answer, list) else [answer]
        texts += [free_text(str(item), [*labels, "(notes only)"]) for item in picked_or_typed]
        texts.append(notes.get("notes") or "")
    return joined(texts)


def is_slash_command(text: str) -> bool:
    word = text.split(maxsplit=1)[0] if text.startswith("/") else ""
    return len(word) > 1 and "/" not in word[1:]
