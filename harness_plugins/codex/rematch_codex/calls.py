"""The tool calls and results in a rollout."""

import json
import re
from collections.abc import Iterator

from rematch_codex.code_mode import INNER, literal_calls, next_id, signature
from rematch_codex.vocabulary import shell_line, tool_call
from rematch_core.api import Abort, Json, Record, ToolCall, ToolResult
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.patches import added_lines

CALLS = (
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "web_search_call",
    "tool_search_call",
)
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_STOPPED = re.compile(
    r"(Wall time: .*\n)?aborted by user( after \S+)?|(exec command |patch )?rejected by user"
)
_FAILED = re.compile(
    r"(\w+|apply_patch verification) failed\b|(Command|Tool call) blocked by PreToolUse hook"
)
_HEADER = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines|"
    r"Process running with session ID):? .*\n"
    r"|(?:Exit code:|Process exited with code) (?P<code>-?\d+)\n)++Output:\n?"
)
#: Calls that never end, such as servers, are forgotten beyond this many.
_OPEN_LIMIT = 200


class Calls:
    """Its records have no time or agent yet.

    An `Abort` among them may be one of several for the same stop.
    """

    def __init__(self, state: Json) -> None:
        #: A script's calls that have yet to end, oldest first.
        self._open: list[Json] = state.setdefault("open", [])
        self._seen: Json = state.setdefault("seen", {})
        self._scripts: list[str] = state.setdefault("scripts", [])

    def begin_turn(self) -> None:
        self._seen.clear()

    def issued(self, item: Json, turn: str, call_id: str) -> Iterator[Record]:
        if item["type"] != "custom_tool_call" or item["name"] != "exec":
            call = tool_call(_name(item), _arguments(item))
            call.id = call_id
            yield call
            return
        self._scripts.append(call_id)
        calls, whole = literal_calls(item["input"])
        for call in calls:
            call.id = next_id(self._seen, turn, call)
            entry = {"id": call.id, "turn": turn, "script": call_id, "signature": signature(call)}
            self._open.append(entry | {"sole": whole and bool(call.command)})
        del self._open[:-_OPEN_LIMIT], self._scripts[:-_OPEN_LIMIT]
        yield from calls

    def answered(self, item: Json) -> Iterator[Record]:
        call_id = item["call_id"]
        text = text_of(item.get("output"))
        stopped = bool(_STOPPED.fullmatch(text))
        if call_id in self._scripts:
            self._scripts.remove(call_id)
            unfinished = [call for call in self._open if call["script"] == call_id]
            if stopped:  # they stay open, since their processes may yet end
                yield from (ToolResult(id=call["id"]) for call in unfinished)
            elif unfinished and text.startswith("Script failed"):
                self._open[:] = [call for call in self._open if call["script"] != call_id]
                yield ToolResult(
                    id=unfinished[0]["id"],
                    output=text.partition("Output:\n")[2].strip(),
                    error=True,
                )
        else:
            output, failed = ("", False) if stopped else _outcome(text)
            yield ToolResult(id=call_id, output=output, error=failed)
        if stopped:
            yield Abort()

    def ended(self, item: Json, turn: str) -> Iterator[Record]:
        """A finished item.

        Only those of a script's calls say anything that the model's own rows do not.
        """
        if not str(item.get("id")).startswith(INNER):
            return
        if item["type"] == "McpToolCall":
            call = tool_call(f"mcp__{item['server']}__{item['tool']}", item.get("arguments") or {})
            call.id = item["id"]
            output = text_of((item.get("result") or {}).get("content"))
            yield from (
                call,
                ToolResult(id=call.id, output=output, error=item.get("status") == "failed"),
            )
        elif item["type"] in ("CommandExecution", "FileChange"):
            call = _finished_call(item)
            if not (call_id := self._close(call, turn)):
                call_id = call.id = next_id(self._seen, turn, call)
                yield call
            output = item.get("aggregated_output") or item.get("stderr") or item.get("stdout") or ""
            # -1 is a process that Codex killed, at an abort or at the end of the session.
            failed = item.get("status") == "failed" and item.get("exit_code") != -1
            yield ToolResult(id=call_id, output=output, error=failed)

    def _close(self, call: ToolCall, turn: str) -> str:
        """The id under which the call was read from its script, if it was."""
        key = signature(call)
        candidates = [other for other in self._open if other["turn"] == turn]
        same = [other for other in candidates if other["signature"] == key]
        if not same and call.command:  # another tool's hook may have rewritten it
            same = [
                other for other in candidates if other["sole"] and other["script"] in self._scripts
            ]
        if not same:
            return ""
        found = next(other for other in same if other["script"] == same[-1]["script"])
        self._open.remove(found)
        return str(found["id"])


def _name(item: Json) -> str:
    """As the live events give it."""
    name = item.get("name") or item["type"].removesuffix("_call")
    space = item.get("namespace") or "functions"
    if space.startswith("mcp__"):
        return f"{space.rstrip('_')}__{name.lstrip('_')}"
    return str(name if space == "functions" else space + name)


def _arguments(item: Json) -> Json:
    given = item.get("arguments") or item.get("action") or {"input": item.get("input", "")}
    try:
        value = json.loads(given) if isinstance(given, str) else given
    except ValueError:  # the model's mistake, not the file's
        value = given
    if isinstance(value, dict):
        return value
    return {"input": given}


def _outcome(text: str) -> tuple[str, bool]:
    """The output without Codex's wrapping, and whether it reports a failure.

    There is no flag for that.
    """
    if header := _HEADER.match(text):
        return text[header.end() :], int(header["code"] or 0) != 0
    if text.startswith('{"output":'):
        try:
            wrapped = json.loads(text)
            return str(wrapped["output"]), bool(wrapped["metadata"]["exit_code"])
        except (ValueError, KeyError, TypeError):
            pass
    return text, bool(_FAILED.match(text))


def _finished_call(item: Json) -> ToolCall:
    if item["type"] == "CommandExecution":
        return ToolCall(tool="shell", command=shell_line(item["command"]))
    files = []
    for path, change in item["changes"].items():
        if change.get("move_path"):
            files.append((path, ""))
        added = "\n".join(added_lines(change.get("unified_diff", "")))
        text = change["content"] if change["type"] == "add" else added
        files.append((change.get("move_path") or path, text))
    only_adds = all(change["type"] == "add" for change in item["changes"].values())
    call = ToolCall(tool="write" if only_adds else "edit")
    call.set_files(files)
    return call
