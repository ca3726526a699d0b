"""The real Pi."""

import json

from rematch_core.testing.scripted import Use
from support.pi_family import FamilyHost


class Pi(FamilyHost):
    name = "pi"
    runtime = "node"
    default_folder = ".pi/agent"
    resume_option = "--session"

    def use_folder(self, folder):
        super().use_folder(folder)
        (folder / "models.json").write_text(json.dumps(self.providers))
        self.sandbox.env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}

    def edit(self, path, old, new):
        return Use("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})

    def is_over(self, message):
        return message["type"] == "agent_settled"
