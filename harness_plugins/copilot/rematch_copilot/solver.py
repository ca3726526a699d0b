"""Copilot CLI as a solver."""

import tempfile
from collections.abc import Generator
from pathlib import Path

from rematch_copilot.headless import OPTIONS, Events, private_home, tokens_used, usage_option
from rematch_copilot.logins import login_of
from rematch_core.api import Attempt, Record, Spent
from rematch_harness_kit.solver import CommandSolver


class CopilotSolver(CommandSolver):
    program = "copilot"

    def solve(self, attempt: Attempt) -> Generator[Record | Spent, None, None]:
        with tempfile.TemporaryDirectory(prefix="rematch-", ignore_cleanup_errors=True) as name:
            home = Path(name)
            env = private_home(home)
            (home / "copilot-instructions.md").write_text(attempt.offer, "utf-8", "replace")
            arguments = [*OPTIONS, *usage_option(home), "--allow-all-tools"]
            arguments += ["--add-dir", str(attempt.scratch)]
            if attempt.model:
                arguments.append(f"--model={attempt.model}")
            events = Events(login_of(attempt.env).provider)
            yield from self.follow(attempt, arguments, events, env)
            yield Spent(tokens_used(home))


SOLVER = CopilotSolver()
