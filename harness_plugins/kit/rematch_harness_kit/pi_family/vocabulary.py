"""What the live events and the transcripts have in common."""

import re
import shlex

from rematch_core.api import Input, Json, ToolCall, ToolResult
from rematch_harness_kit.answers import joined
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.patches import added_lines, added_text
from rematch_harness_kit.pi_family.edit_scripts import files_of_script

_TOOLS = {
    **dict.fromkeys(("bash", "powershell"), "shell"),
    **dict.fromkeys(("ast_edit", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "find", "glob", "ls", "ast_grep"), "search"),
    "web_search": "fetch",
}
_FILE_TOOLS = ("read", "edit", "write", "search")
_REPLACED_FIELDS = ("oldText", "old_string", "old_text")
_CONTENT_FIELDS = ("content", "newText", "new_string", "new_text", "diff", "out")
#: omp adds it to every tool, for the model to say what it is doing. It differs between otherwise
#: identical calls.
_INTENT_FIELD = "i"
#: What omp lets follow a path, such as `:10-20` or `:raw`.
_SELECTOR = re.compile(r":(?:raw|conflicts|img|-?L?\d[\d,.+L-]*)$")
_STOPPED_ENDINGS = ("Command aborted", "Operation aborted", "[Command aborted]", "[aborted]")
_STOPPED_OPENINGS = (
    "Skipped due to ",
    "[Command cancelled]",
    "[cancelled]",
    "Tool execution was aborted",
    "Tool was not executed ",
)
_SKILL_END = "\n</skill>"


def tool_call(name: str, arguments: object, call_id: str, agent: str, at: float = 0.0) -> ToolCall:
    """A call in the host's terms, as a record."""
    rest = dict(arguments) if isinstance(arguments, dict) else {}
    rest.pop(_INTENT_FIELD, None)
    call = ToolCall(id=call_id, at=at, agent=agent, tool=_TOOLS.get(name, name), input=rest)
    if call.tool == "shell":
        # omp's `cwd` argument is a `cd`, and the guard has to see it as one.
        folder = f"cd {shlex.quote(str(rest.pop('cwd')))} && " if rest.get("cwd") else ""
        call.command = folder + str(rest.pop("command", ""))
    elif call.tool == "read" and str(rest.get("path")).startswith(("http://", "https://")):
        call.tool = "fetch"
        rest["url"] = rest.pop("path")
    elif call.tool in _FILE_TOOLS:
        call.paths = _take_paths(rest, call.tool)
        if call.tool in ("edit", "write"):
            _take_content(call)
    return call


def _take_paths(arguments: Json, tool: str) -> list[str]:
    values = [arguments.pop(field, None) for field in ("path", "file_path", "paths")]
    paths = []
    for value in values:
        if isinstance(value, list):
            paths += value
        else:
            paths.append(value)
    paths = [path for path in paths if path and isinstance(path, str)]
    if tool in ("read", "search"):
        paths = [
            _SELECTOR.sub("", _SELECTOR.sub("", part.strip()))
            for path in paths
            for part in path.split(";")
        ]
    # Both hosts drop the `@` that models copy from a user's mention.
    return list(dict.fromkeys(path.removeprefix("@") for path in paths))


def _take_content(call: ToolCall) -> None:
    parts = [call.input]
    for field in ("edits", "ops"):
        if isinstance(call.input.get(field), list):
            call.input[field] = [dict(part) for part in call.input[field] if isinstance(part, dict)]
            parts += call.input[field]
    texts = [
        _take_added(part, field) for part in parts for field in _CONTENT_FIELDS if field in part
    ]
    paths = [*call.paths, *(str(part["rename"]) for part in parts if part.get("rename"))]
    if isinstance(call.input.get("input"), str):
        patch = call.input.pop("input")
        if files := files_of_script(patch):
            call.set_files(files)
            return
        texts += added_lines(patch) or [patch]
    call.paths = list(dict.fromkeys(paths))
    call.content = "\n".join(texts)


def _take_added(part: Json, field: str) -> str:
    text = str(part.pop(field))
    if field == "diff" and (added := added_lines(text)):
        return "\n".join(added)
    return added_text(next(filter(None, map(part.get, _REPLACED_FIELDS)), ""), text)


def tool_result(
    call_id: str, content: object, failed: object, agent: str, at: float = 0.0
) -> ToolResult:
    """A result in the host's terms, as a record."""
    text = text_of(content)
    stopped = text.rstrip().endswith(_STOPPED_ENDINGS) or text.startswith(_STOPPED_OPENINGS)
    return ToolResult(
        id=call_id, at=at, agent=agent, output=text, error=bool(failed) and not stopped
    )


def is_prompt(message: Json) -> bool:
    """Whether a message was submitted as the user.

    Neither host marks one that an extension submitted.
    """
    return (
        message["role"] == "user"
        and message.get("attribution", "user") == "user"
        and not message.get("synthetic")
    )


def prompt_text(message: Json) -> str:
    """What was typed, without the skill or the files that Pi puts before it."""
    text = text_of(message["content"]).strip()
    if text.startswith('<skill name="') and _SKILL_END in text:
        return (
            f"/skill:{text.split(chr(34), 2)[1]} {text.rpartition(_SKILL_END)[2].strip()}".strip()
        )
    if text.startswith('<file name="') and "</file>" in text:
        return text.rpartition("</file>")[2].strip() or "[file]"
    return text or "[image]"


def prompt_input(text: str, *, busy: object) -> Input:
    """A live prompt, which was typed while the agent worked if `busy`."""
    if busy:
        return Input(text=text, how="busy")
    return Input(text=text, how="command" if text.startswith("/skill:") else "typed")


def typed_answers(result: Json) -> str:
    """What was typed into omp's `ask` dialog, and not picked from it."""
    details = result.get("details")
    if result.get("toolName") != "ask" or not isinstance(details, dict):
        return ""
    answers = details.get("results") or [details]
    return joined(
        str(answer.get(field) or "") for answer in answers for field in ("customInput", "note")
    )


def skill_prompt(message: Json) -> str:
    """What was typed for a `/skill:name`, which omp keeps as a custom message; empty
    for any other.
    """
    if message.get("customType") != "skill-prompt" or message.get("attribution", "user") != "user":
        return ""
    details = message.get("details") or {}
    return str(
        details.get("prompt") or f"/skill:{details.get('name', '')} {details.get('args') or ''}"
    ).strip()
