"""The real omp."""

import json

from rematch_core.testing.scripted import Use
from support.pi_family import FamilyHost

SETTINGS = {
    "startup": {"checkUpdate": False, "setupWizard": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
    "async": {"enabled": False},
}


class Omp(FamilyHost):
    name = "omp"
    runtime = "bun"
    default_folder = ".omp/agent"
    resume_option = "--resume"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        self.options = ["--no-title"]

    def use_folder(self, folder, **settings):
        super().use_folder(folder)
        (folder / "models.yml").write_text(json.dumps(self.providers))
        (folder / "config.yml").write_text(json.dumps(SETTINGS | settings))

    def edit(self, path, old, new):
        return Use(
            "edit", {"input": f"*** Begin Patch\n[{path}#1A2B]\nPUT 1.=1:\n+{new}\n*** End Patch"}
        )

    def is_over(self, message):
        return (
            message["type"] == "agent_end"
            and not message.get("willContinue")
            and message.get("isTerminal", True)
        )
