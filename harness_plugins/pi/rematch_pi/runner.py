"""Pi as a model runner."""

from pathlib import Path

from rematch_core.api import ModelCall
from rematch_harness_kit.pi_family.runner import FamilyRunner
from rematch_pi.history import agent_folder


class PiRunner(FamilyRunner):
    program = "pi"

    def model_files(self) -> list[Path]:
        return [agent_folder() / "models.json"]

    def options(self, call: ModelCall, system: Path) -> list[str]:
        # The empty addition keeps the user's APPEND_SYSTEM.md out.
        prompt = ["--system-prompt", str(system), "--append-system-prompt", ""]
        return [
            "--no-tools",
            "--no-prompt-templates",
            "--no-context-files",
            "--no-approve",
            *prompt,
        ]
