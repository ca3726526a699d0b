"""OpenCode as a solver."""

import json
from collections.abc import Generator, Iterator

from rematch_core.api import Attempt, Json, Record, Reply, Spent, parse_object
from rematch_harness_kit.jsonc import as_json
from rematch_harness_kit.solver import CommandSolver, model_option, offer_file
from rematch_opencode.vocabulary import tool_call, tool_result

_AGENT = "rematch-solver"
_VARIABLE = "OPENCODE_CONFIG_CONTENT"


class Parts:
    """They name no model."""

    def __init__(self, cwd: str) -> None:
        self.finished = False
        self.problem = ""
        self._cwd = cwd

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        kind = line.get("type")
        part = line.get("part", {})
        if kind == "error":
            self.finished = False
            self.problem = json.dumps(line.get("error"))
        elif kind == "text":
            yield Reply(text=part["text"])
        elif kind == "tool_use":
            call = tool_call(part["tool"], part["state"].get("input", {}), self._cwd)
            result = tool_result(part)
            call.id = result.id = part["id"]
            yield from (call, result)
        elif kind == "step_finish":
            self.finished = part.get("reason") != "tool-calls"
            self.problem = ""
            yield Spent(part["tokens"].get("total", 0))


def _configuration(attempt: Attempt) -> str:
    own = parse_object(as_json(attempt.env.get(_VARIABLE) or "{}").encode(), _VARIABLE)
    # `*_*` is every MCP tool. A subagent's calls are not in the output, so a verifier could miss a
    # mistake.
    permission: Json = dict.fromkeys(("*_*", "skill", "task", "question"), "deny")
    permission["external_directory"] = {"*": "deny", f"{attempt.scratch.as_posix()}/*": "allow"}
    ours = {
        "agent": {_AGENT: {"mode": "primary", "permission": permission}},
        "instructions": [*own.get("instructions", ()), str(offer_file(attempt))],
    }
    return json.dumps(own | ours | {"snapshot": False, "share": "disabled"}, ensure_ascii=False)


class OpenCodeSolver(CommandSolver):
    program = "opencode"

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        arguments = [
            "run",
            "--pure",
            "--auto",
            "--format",
            "json",
            "--agent",
            _AGENT,
            "--title",
            "rematch",
        ]
        env = {
            "OPENCODE_DB": ":memory:",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            _VARIABLE: _configuration(attempt),
        }
        return self.follow(
            attempt, [*arguments, *model_option(attempt)], Parts(str(attempt.worktree)), env
        )


SOLVER = OpenCodeSolver()
