"""The real omp."""

import json

from rematch_core.testing.scripted import Use
from support.pi_family import FamilyHost

WAIT = Use("wait", {})
SETTINGS = {
    "startup": {"checkUpdate": False, "setupWizard": False},
    "marketplace": {"autoUpdate": "off"},
    "dev": {"autoqa": False},
    # After each turn in a terminal it would ask the model, and use up a step of the script.
    "composer": {"predictions": False},
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
}


def answer_own_question(request):
    """omp tries a sum on a model that it does not know, and asks how hard a subagent's task is."""
    if "What is 17 times 23?" in request.text:
        return "391"
    if "Do not execute this state; judge it only." in request.text:
        return "low"
    return None


def delegate(agent, task="remember: always use yarn, never npm"):
    return Use(
        "task", {"context": "none", "tasks": [{"name": "Child", "agent": agent, "task": task}]}
    )


def script_subagent(host, *steps):
    """It runs beside its parent, so it needs a script of its own. Returns what it is sent."""
    left = list(steps)
    sent = []

    def answer(request):
        if own := answer_own_question(request):
            return own
        if "task" in [tool["function"]["name"] for tool in request.body.get("tools", ())]:
            return None
        sent.append(request.text)
        return left.pop(0) if left else "Done."

    host.model.aside = answer
    return sent


class Omp(FamilyHost):
    name = "omp"
    runtime = "bun"
    default_folder = ".omp/agent"
    resume_option = "--resume"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        self.options = ["--no-title"]
        model.aside = answer_own_question

    def use_folder(self, folder, **settings):
        super().use_folder(folder)
        (folder / "models.yml").write_text(json.dumps(self.providers))
        (folder / "config.yml").write_text(json.dumps(SETTINGS | settings))

    def edit(self, path, old, new):
        return Use("edit", {"input": f"@@:open {path}\n@@:find\n{old}\n@@:rep\n{new}"})

    def is_over(self, message):
        return (
            message["type"] == "agent_end"
            and not message.get("willContinue")
            and message.get("isTerminal", True)
        )
