"""What Gemini CLI's live events and transcripts have in common."""

import json
import re

from rematch_core.api import Json, ToolCall, ToolResult
from rematch_harness_kit.answers import free_text, joined
from rematch_harness_kit.hooked_session import is_continuation
from rematch_harness_kit.patches import added_text

PROVIDER = "google"
QUESTION_TOOL = "ask_user"
_TOOLS = {
    "run_shell_command": "shell",
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    "replace": "edit",
    "write_file": "write",
    **dict.fromkeys(("grep_search", "search_file_content", "glob", "list_directory"), "search"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "fetch"),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent"), "task"),
}
_PATH_FIELDS = ("file_path", "absolute_path", "dir_path", "path")

_ATTACHED = "\n--- Content from referenced files ---"
#: Hooks' text is escaped, so none holds a `<`.
_HOOK_CONTEXT = re.compile(r"<hook_context>[^<]*</hook_context>")
_STEERING = re.compile(r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>", re.S)
_SHELL_ESCAPE = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis", re.S)
#: Text that the host puts in the user's role.
_HOST_PREFIXES = (
    *("<session_context>", "<state_snapshot>", "System: ", "[System: "),
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "Background execution update:",
)
#: What the host sends by itself when a reply stops short.
_NUDGE = "Please continue."
_EXIT_CODE = re.compile(r"^Exit Code: (?!0$)\d+(?:\n(?:Signal|Background).*)*\Z", re.MULTILINE)
#: It differs each time, and `stuck` hooks compare outputs.
_PROCESS_GROUP = re.compile(r"\nProcess Group PGID: \d+\Z")


def tool_call(name: str, arguments: Json) -> ToolCall:
    rest = dict(arguments)
    call = ToolCall(tool=_TOOLS.get(name, name), input=rest)
    if call.tool == "shell":
        call.command = str(rest.pop("command", ""))
        if "dir_path" in rest:
            rest["cwd"] = rest.pop("dir_path")
        return call
    call.paths = [rest.pop(field) for field in _PATH_FIELDS if isinstance(rest.get(field), str)]
    if name == "read_many_files":
        call.paths = [str(path) for path in rest.pop("include", None) or rest.pop("paths", ())]
    if call.tool in ("edit", "write"):
        new = rest.pop("content", "") or rest.pop("new_string", "")
        call.content = added_text(rest.get("old_string"), new)
    return call


def tool_result(call_id: str, text: str, *, failed: bool) -> ToolResult:
    """A command that fails is a success to the host."""
    output = _HOOK_CONTEXT.sub("", text).strip()
    output = output.removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    output = _PROCESS_GROUP.sub("", output)
    failed = failed or bool(_EXIT_CODE.search(output[-500:]))
    return ToolResult(id=call_id, output=output, error=failed)


def submitted_text(prompt: str) -> str:
    """Without attached files and hooks' context. Empty if the host or rematch wrote it."""
    text = _HOOK_CONTEXT.sub("", prompt.partition(_ATTACHED)[0]).strip()
    is_hosts = text.startswith(_HOST_PREFIXES) or text == _NUDGE
    return "" if is_hosts or is_continuation(text) else text


def steering_text(prompt: str) -> str:
    """What was typed while the agent worked, if this passes it on."""
    found = _STEERING.match(prompt)
    return found[1] if found else ""


def shell_escape(prompt: str) -> str:
    """The command, if this tells the model of a `!` command and its output."""
    found = _SHELL_ESCAPE.match(prompt)
    return f"!{found[1]}" if found else ""


def option_labels(arguments: Json) -> list[str]:
    questions = arguments.get("questions") or ()
    options = [option for question in questions for option in question.get("options") or ()]
    return ["Yes", "No", *(option["label"] for option in options)]


def typed_answers(output: str, labels: list[str]) -> str:
    """What was typed into the question dialog, and not picked from it."""
    if not output.startswith('{"answers"'):
        return ""
    return joined(free_text(answer, labels) for answer in json.loads(output)["answers"].values())
