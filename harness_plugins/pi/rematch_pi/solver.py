"""Pi as a solver."""

from rematch_core.api import Attempt
from rematch_harness_kit.pi_family.solver import FamilySolver


class PiSolver(FamilySolver):
    program = "pi"

    def options(self, attempt: Attempt) -> list[str]:
        return ["--no-prompt-templates", "--no-approve"]


SOLVER = PiSolver()
