"""Codex as a solver."""

import json
import shlex
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rematch_codex.home import codex_home
from rematch_codex.vocabulary import shell_line
from rematch_core.api import Attempt, Json, Record, Reply, Spent, ToolCall, ToolResult, run_bounded
from rematch_harness_kit.solver import CommandSolver
from rematch_harness_kit.user_config import TomlConfig

_UNATTENDED = ("exec", "--json", "--ephemeral", "--sandbox", "workspace-write")
_SETTINGS = (
    # A subagent's calls are not in the output, so a verifier could miss a mistake.
    *(f"features.{name}=false" for name in ("hooks", "plugins", "apps", "memories", "multi_agent")),
    *(
        "agents.enabled=false",
        "skills.include_instructions=false",
        'approval_policy="never"',
        "notify=[]",
    ),
)
_GIT_SECONDS = 30


class Events:
    """They name no model, and give the tokens only at the end."""

    def __init__(self, attempt: Attempt) -> None:
        self.finished = False
        self.problem = ""
        self._attempt = attempt

    def feed(self, line: Json) -> Iterator[Record | Spent]:
        kind = line.get("type")
        self.problem = ""
        if kind == "turn.completed":
            self.finished = True
            yield Spent(line["usage"]["input_tokens"] + line["usage"]["output_tokens"])
        elif kind in ("turn.failed", "error"):
            self.problem = str(line.get("error", line).get("message"))
        elif kind == "item.started" and line["item"]["type"] == "command_execution":
            yield ToolCall(
                id=line["item"]["id"], tool="shell", command=_unwrapped(line["item"]["command"])
            )
        elif kind == "item.completed":
            yield from self._completed(line["item"])

    def _completed(self, item: Json) -> Iterator[Record]:
        if item["type"] == "agent_message":
            yield Reply(text=item["text"])
        elif item["type"] == "command_execution":
            yield ToolResult(
                id=item["id"], output=item["aggregated_output"], error=bool(item["exit_code"])
            )
        elif item["type"] == "web_search":
            yield ToolCall(id=item["id"], tool="fetch", input={"query": item.get("query", "")})
        elif item["type"] == "file_change":
            for change in item["changes"]:
                tool = "write" if change["kind"] == "add" else "edit"
                path = change["path"]
                yield ToolCall(id=item["id"], tool=tool, paths=[path], content=self._added(path))

    def _added(self, path: str) -> str:
        """The event holds no patch, so the new lines are read from the file."""
        worktree = self._attempt.worktree
        with suppress(OSError, ValueError):
            show = ["git", "show", f"HEAD:./{(worktree / path).relative_to(worktree).as_posix()}"]
            now = Path(worktree, path).read_text(encoding="utf-8", errors="replace").splitlines()
            done = run_bounded(
                show, stdin="", cwd=worktree, env=self._attempt.env, seconds=_GIT_SECONDS
            )
            before = set(done.stdout.splitlines())
            return "\n".join(line for line in now if line not in before)
        return ""


def _unwrapped(command: str) -> str:
    with suppress(ValueError):
        return shell_line(shlex.split(command))
    return command


class CodexSolver(CommandSolver):
    program = "codex"

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        # Settings are merged into the user's, so each of their servers has to be named.
        servers = TomlConfig(codex_home() / "config.toml").data.get("mcp_servers", ())
        off = ",".join(
            f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in servers
        )
        asked = {"model": attempt.model, "model_provider": attempt.provider}
        settings = [*_SETTINGS, f"mcp_servers={{{off}}}"]
        settings += [f"{key}={json.dumps(value)}" for key, value in asked.items() if value]
        arguments = [*_UNATTENDED, *(word for setting in settings for word in ("-c", setting)), "-"]
        # No option adds instructions from a file, and an offer is too long for a command line on
        # Windows.
        prompt = "\n\n".join(filter(None, [attempt.offer, attempt.prompt]))
        return self.follow(replace(attempt, prompt=prompt), arguments, Events(attempt))


SOLVER = CodexSolver()
