"""The real omp."""

import json

from support.pi_family import FamilyHost

SETTINGS = {
    "startup": {"checkUpdate": False, "setupWizard": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
    "async": {"enabled": False},
}


class Omp(FamilyHost):
    name, runtime, default_folder, resume_option = "omp", "bun", ".omp/agent", "--resume"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        self.options = ["--no-title"]

    def use_folder(self, folder, **settings):
        super().use_folder(folder)
        (folder / "models.yml").write_text(json.dumps(self.providers))
        (folder / "config.yml").write_text(json.dumps(SETTINGS | settings))

    def is_over(self, message):
        return message["type"] == "agent_end" and not message.get("willContinue") and message.get("isTerminal", True)
