"""What OpenCode's live events and stores have in common: the same message and part objects."""

import os
import re

from rematch_core.api import Json, ToolCall, ToolResult
from rematch_harness_kit.answers import joined
from rematch_harness_kit.patches import added_by_file, added_text

_TOOLS = {
    "bash": "shell",
    **dict.fromkeys(("edit", "multiedit", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("grep", "glob", "list"), "search"),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), "fetch"),
    **{name: name for name in ("read", "write", "task")},
}
#: `opencode run` sends an argument that has a space in it like this.
_QUOTED = re.compile(r'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_REJECTED = (
    "The user rejected permission to use this specific tool call",
    "The user dismissed this question",
)
_INTERRUPTED = "Tool execution aborted"


def seconds(item: Json, moment: str) -> float:
    return float((item.get("time") or {}).get(moment) or 0) / 1000


def prompt_text(parts: list[Json]) -> str:
    """The text of a user message, without what the host added."""
    texts = [
        p["text"]
        for p in parts
        if p["type"] == "text" and not p.get("synthetic") and not p.get("ignored")
    ]
    text = "\n".join(texts).strip()
    quoted = _QUOTED.fullmatch(text) if " " in text else None
    if not quoted:
        return text
    return quoted[1].replace('\\"', '"')


def call_id(message: Json, provider_id: str) -> str:
    """Some providers number calls afresh in each reply or subagent.

    A fork keeps a message's time, but not its id.
    """
    return f"{round(seconds(message, 'created') * 1000)}-{provider_id}"


def tool_call(name: str, arguments: Json, cwd: str) -> ToolCall:
    rest = dict(arguments) if isinstance(arguments, dict) else {}
    call = ToolCall(tool=_TOOLS.get(name, name), input=rest)
    if call.tool == "shell":
        call.command = str(rest.pop("command", ""))
        return call
    paths = [rest.pop(field) for field in ("filePath", "path") if isinstance(rest.get(field), str)]
    call.paths = paths
    if call.tool in ("edit", "write"):
        edits = [dict(edit) for edit in rest.pop("edits", None) or () if isinstance(edit, dict)]
        call.content = "\n".join(
            added_text(item.get("oldString"), item.pop(field))
            for item in (rest, *edits)
            for field in ("content", "newString")
            if field in item
        )
        if patch := rest.pop("patchText", ""):
            call.set_files([*call.files(), *added_by_file(str(patch))])
    call.paths = [
        path if os.path.isabs(path) else os.path.normpath(os.path.join(cwd, path))
        for path in call.paths
    ]
    return call


def is_settled(part: Json) -> bool:
    return part["state"]["status"] in ("completed", "error")


def tool_result(part: Json) -> ToolResult:
    """For a settled tool part."""
    state = part["state"]
    result = ToolResult(at=seconds(state, "end"))
    if state["status"] == "completed":
        result.output = str(state.get("output", ""))
        # A failed command is "completed", and so is a call of a tool that does not exist.
        failed = part["tool"] == "bash" and (state.get("metadata") or {}).get("exit")
        result.error = result.unmarked = bool(failed) or part["tool"] == "invalid"
    elif not is_rejected(part) and _error(part) != _INTERRUPTED:
        result.output = _error(part)
        result.error = True
    return result


def is_rejected(part: Json) -> bool:
    return _error(part).startswith(_REJECTED)


def rejection_reason(part: Json) -> str:
    """What the user typed into a rejection.

    An MCP or plugin tool can fail with any text, so it is not believed.
    """
    believable = is_rejected(part) and part["tool"] in _TOOLS and part["tool"] != "task"
    if not believable:
        return ""
    return _error(part).partition("with the following feedback: ")[2].strip()


def typed_answers(part: Json) -> str:
    """What was typed into a question dialog, and not picked from it."""
    state = part["state"]
    if part["tool"] != "question" or state["status"] != "completed":
        return ""
    questions = (state.get("input") or {}).get("questions") or ()
    labels = {option["label"] for question in questions for option in question.get("options") or ()}
    answers = (state.get("metadata") or {}).get("answers") or ()
    return joined(
        answer for given in answers for answer in given if questions and answer not in labels
    )


def is_aborted(message: Json) -> bool:
    return bool((message.get("error") or {}).get("name") == "MessageAbortedError")


def ends_turn(message: Json) -> bool:
    """Whether an assistant message is the model's last word. A compaction's summary is not."""
    finished = message.get("finish") not in (None, "tool-calls", "unknown")
    return finished and not message.get("error") and not message.get("summary")


def _error(part: Json) -> str:
    return str(part["state"].get("error", "")).removeprefix("Error: ")
