"""What Copilot CLI's live events and transcripts have in common."""

import json
import re
from pathlib import Path

from rematch_core.api import Input, Record, ToolCall, ToolResult, UserCommand
from rematch_harness_kit.patches import added_by_file, added_text
from rematch_harness_kit.placement import configured_folder

HOME_VARIABLE = "COPILOT_HOME"
#: The provider of a session that has none of the user's own.
GITHUB = "github-copilot"
_TOOLS = {
    **dict.fromkeys(("bash", "powershell"), "shell"),
    "view": "read",
    **dict.fromkeys(("edit", "apply_patch"), "edit"),
    "create": "write",
    **dict.fromkeys(("grep", "rg", "glob"), "search"),
    **dict.fromkeys(("web_fetch", "web_search"), "fetch"),
    "task": "task",
}
#: Some models get one editor, with the action as its `command`.
_EDITOR = "str_replace_editor"
_EDITOR_ACTIONS = {"view": "read", "create": "write"}
_GUIDANCE = re.compile(r'\n\nTool "[^"]+" succeeded\. Additional guidance from postToolUse hooks:')
#: The shell's number differs each time, and `stuck` hooks compare outputs.
_EXIT = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\Z")
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|\Z)")


def config_folder() -> Path:
    return configured_folder(HOME_VARIABLE, "~/.copilot")


def tool_call(name: str, arguments: object) -> ToolCall:
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = json.loads(arguments)
    rest = dict(arguments) if isinstance(arguments, dict) else {"input": arguments or ""}
    call = ToolCall(tool=_TOOLS.get(name, name), input=rest)
    if name == _EDITOR:
        call.tool = _EDITOR_ACTIONS.get(str(rest.pop("command", "")), "edit")
    if call.tool == "shell":
        call.command = str(rest.pop("command", ""))
    elif name == "apply_patch":
        call.set_files(added_by_file(str(rest.pop("input", "") or rest.pop("patch", ""))))
    else:
        paths = rest.pop("path", None) or rest.pop("paths", None) or []
        call.paths = list(map(str, paths)) if isinstance(paths, list) else [str(paths)]
        if call.tool in ("edit", "write"):
            new = rest.pop("file_text", "") or rest.pop("new_str", "")
            call.content = added_text(rest.get("old_str"), new)
    return call


def tool_result(text: str, *, failed: bool) -> ToolResult:
    """A command that fails is a success to the host."""
    output = _GUIDANCE.split(text, maxsplit=1)[0]
    if ending := _EXIT.search(output, max(0, len(output) - 200)):
        output = f"{output[: ending.start()]}<exited with exit code {ending[1]}>"
        failed = failed or ending[1] != "0"
    return ToolResult(output=output, error=failed)


def submission(typed: Input) -> list[Record]:
    """A prompt, or a slash command and what it says to the agent."""
    if not _SLASH_COMMAND.match(typed.text):
        return [typed]
    typed.how = "command"
    typed.counted = False
    return [UserCommand(text=typed.text), typed]
