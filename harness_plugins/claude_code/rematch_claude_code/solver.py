"""Claude Code as a solver."""

import json
from collections.abc import Generator, Iterator

from rematch_claude_code.vocabulary import tool_call
from rematch_core.api import Attempt, Json, Record, Reply, Spent, ToolResult, TurnEnd
from rematch_harness_kit.fields import text_of
from rematch_harness_kit.solver import CommandSolver, offer_file

_UNATTENDED = (
    *(
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--no-session-persistence",
        "--strict-mcp-config",
    ),
    *(
        "--disable-slash-commands",
        "--permission-mode",
        "acceptEdits",
        "--permission-prompts",
        "none",
    ),
    *("--allowedTools", "Bash"),
)
# These go over the user's settings, which stay in force: they may hold the login, a gateway and
# rules that deny.
_SETTINGS = {
    "disableAllHooks": True,
    "autoMemoryEnabled": False,
    "sandbox": {"enabled": True, "allowUnsandboxedCommands": False, "failIfUnavailable": False},
}


class Messages:
    def __init__(self) -> None:
        self.finished = False
        self.problem = ""
        #: By message, each of which comes as one line for each of its blocks.
        self._tokens: dict[str, int] = {}

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        kind = line.get("type")
        agent = line.get("parent_tool_use_id") or ""
        if kind == "result":
            # An API error still has the subtype "success".
            self.finished = not line.get("is_error")
            self.problem = str(line.get("result") or line.get("errors"))
            yield Spent(max(0, _tokens(line) - sum(self._tokens.values())))
        elif line.get("subtype") == "api_retry":
            self.problem = f"the provider did not answer ({line.get('error')})"
        elif kind in ("assistant", "user") and isinstance(line["message"]["content"], list):
            message = line["message"]
            self.problem = ""
            yield from _records(message, agent)
            if kind == "assistant" and message["id"] not in self._tokens:
                self._tokens[message["id"]] = _tokens(message)
                yield TurnEnd(agent=agent, provider="anthropic", model=message["model"])
                yield Spent(_tokens(message))


def _records(message: Json, agent: str) -> Iterator[Record]:
    for block in message["content"]:
        if block["type"] == "tool_use":
            yield tool_call(block["name"], block["input"], block["id"], agent)
        elif block["type"] == "tool_result":
            output = text_of(block.get("content"))
            failed = bool(block.get("is_error"))
            yield ToolResult(id=block["tool_use_id"], agent=agent, output=output, error=failed)
        elif block["type"] == "text" and message["role"] == "assistant":
            yield Reply(agent=agent, text=block["text"])


def _tokens(holder: Json) -> int:
    return sum(
        count or 0
        for name, count in (holder.get("usage") or {}).items()
        if name.endswith("put_tokens")
    )


class ClaudeSolver(CommandSolver):
    program = "claude"

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        settings = attempt.scratch / "settings.json"
        settings.write_text(json.dumps(_SETTINGS), encoding="utf-8")
        arguments = [*_UNATTENDED, "--settings", str(settings), "--add-dir", str(attempt.scratch)]
        arguments += ["--append-system-prompt-file", str(offer_file(attempt))]
        if attempt.model:
            arguments += [f"--model={attempt.model}"]
        return self.follow(attempt, arguments, Messages())


SOLVER = ClaudeSolver()
