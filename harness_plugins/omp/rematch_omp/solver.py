"""omp as a solver."""

import json
from pathlib import Path

from rematch_core.api import Attempt
from rematch_harness_kit.pi_family.solver import FamilySolver

_SETTINGS = {
    # With background jobs, print mode exits before they have run.
    "async": {"enabled": False},
    "bash": {"autoBackground": {"enabled": False}},
    # A subagent's calls are not in the output, so a verifier could miss a mistake.
    "task": {"maxRecursionDepth": 0},
    "retry": {"modelFallback": False},
    # One rollout must not teach the next, or the user's own sessions.
    "memory": {"backend": "off"},
    "autolearn": {"enabled": False},
}


class OmpSolver(FamilySolver):
    program = "omp"

    def options(self, attempt: Attempt) -> list[str]:
        settings = attempt.scratch / "settings.yml"
        settings.write_text(json.dumps(_SETTINGS), encoding="utf-8")
        local = Path(__file__).with_name("local.js")
        return ["--no-title", "--auto-approve", "--config", str(settings), "-e", str(local)]


SOLVER = OmpSolver()
