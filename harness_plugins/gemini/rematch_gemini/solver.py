"""Gemini CLI as a solver."""

import tempfile
from collections.abc import Generator
from pathlib import Path

from rematch_core.api import Attempt, Record, Spent
from rematch_gemini.headless import OPTIONS, Events, private_home
from rematch_gemini.logins import user_variables
from rematch_harness_kit.solver import CommandSolver

#: No server has this name, so a repository's are left out.
_UNATTENDED = ("--approval-mode", "yolo", "--allowed-mcp-server-names", "rematch-none")


class GeminiSolver(CommandSolver):
    program = "gemini"

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        arguments = [*OPTIONS, *_UNATTENDED, "--include-directories", str(attempt.scratch)]
        if attempt.model:
            arguments.append(f"--model={attempt.model}")
        with tempfile.TemporaryDirectory(prefix="rematch-", ignore_cleanup_errors=True) as home:
            env = user_variables() | dict(attempt.env) | private_home(Path(home), {})
            Path(home, ".gemini", "GEMINI.md").write_text(attempt.offer, "utf-8", "replace")
            yield from self.follow(attempt, arguments, Events(), env)


SOLVER = GeminiSolver()
