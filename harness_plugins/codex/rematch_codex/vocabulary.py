"""What Codex's live events and rollouts have in common."""

import json
import re
import shlex

from rematch_core.api import Json, ToolCall
from rematch_harness_kit.answers import joined
from rematch_harness_kit.patches import added_by_file, patched_files

STATUS_SKILL = "rematch-status"
QUESTION_TOOL = "request_user_input"
_NOTE = "user_note: "
_TOOLS = {
    **dict.fromkeys(
        ("Bash", "shell", "shell_command", "exec_command", "local_shell", "container.exec"), "shell"
    ),
    "apply_patch": "edit",
    "view_image": "read",
    "read_file": "read",
    **dict.fromkeys(("grep_files", "list_dir"), "search"),
    "web_search": "fetch",
}
_SHELL_OPTION = re.compile(r"-l?c|-Command|/c", re.IGNORECASE)
_IDE_CONTEXT = ("# Context from my IDE", "# Files mentioned by the user")
_IDE_REQUEST = "## My request for Codex:"
_STATUS_REQUEST = re.compile(rf"\${STATUS_SKILL}|\[\${STATUS_SKILL}\]\(.*\)")


def tool_call(name: str, arguments: Json) -> ToolCall:
    tool = "task" if name.endswith("spawn_agent") else _TOOLS.get(name, name)
    rest = dict(arguments)
    if tool == "edit":
        return patch_call(str(rest.get("command") or rest.get("input") or ""))
    if tool != "shell":
        paths = [
            rest.pop(key)
            for key in ("path", "file_path", "dir_path")
            if isinstance(rest.get(key), str)
        ]
        return ToolCall(tool=tool, paths=paths, input=rest)
    command = rest.pop("command", None) or rest.pop("cmd", "")
    # before it was a tool of its own
    if isinstance(command, list) and command[:1] == ["apply_patch"]:
        return patch_call(command[-1])
    return ToolCall(tool="shell", command=shell_line(command), input=rest)


def shell_line(command: object) -> str:
    """The line that the model wrote, without the shell that Codex wraps around it."""
    if not isinstance(command, list):
        return str(command)
    words = list(map(str, command))
    if len(words) > 2 and _SHELL_OPTION.fullmatch(words[-2]):
        return words[-1]
    return shlex.join(words)


def patch_call(patch: str) -> ToolCall:
    files = patched_files(patch)
    only_adds = bool(files) and all(action == "Add File" for action, _ in files)
    call = ToolCall(tool="write" if only_adds else "edit")
    call.set_files(added_by_file(patch))
    return call


def prompt_text(prompt: str) -> str:
    """Editors put open files and the selection before what the user typed."""
    return (
        prompt.rpartition(_IDE_REQUEST)[2] if prompt.lstrip().startswith(_IDE_CONTEXT) else prompt
    ).strip()


def typed_answers(output: str) -> str:
    """The notes in the result of a question. Its other answers are options that were picked."""
    try:
        answers = [
            item for given in json.loads(output)["answers"].values() for item in given["answers"]
        ]
    except ValueError:  # the question was refused or dismissed
        return ""
    return joined(item.removeprefix(_NOTE) for item in answers if item.startswith(_NOTE))


def asks_for_status(text: str) -> bool:
    return bool(_STATUS_REQUEST.fullmatch(text))
