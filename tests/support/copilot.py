"""The real GitHub Copilot CLI, driven as an editor drives it."""

import json

from rematch_core.testing import Host, Use, open_terminal
from support.acp import AcpConversation
from support.places import host_programs


class Copilot(Host):
    name = "copilot"

    def __init__(self, sandbox, model):
        super().__init__(sandbox, model)
        packages = host_programs(self.name).parent
        # The `copilot` in `.bin` only starts this one, and needs Node.js to do it.
        self.program = next(packages.glob("@github/copilot-*/copilot"))
        self.options = ["--allow-all-tools"]
        self.folder = sandbox.home / ".copilot"
        sandbox.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": "scripted",
            # It unpacks 235 MB there.
            "COPILOT_PKG_CACHE_HOME": str(packages / ".unpacked"),
        }

    def start(self, cwd, resume=""):
        command = [self.program, "--acp", *self.options]
        return AcpConversation(command, cwd, self.sandbox.env, resume)

    def headless(self, prompt):
        return [str(self.program), *self.options, "-p", prompt]

    def terminal(self, cwd, options=None):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "config.json").write_text(json.dumps({"trustedFolders": [str(cwd)]}))
        command = [self.program, *(self.options if options is None else options)]
        return open_terminal(self.sandbox, cwd, command, 150, 120)

    def shell(self, command):
        return Use("bash", {"command": command, "description": "Run it"})

    def read(self, path):
        return Use("view", {"path": str(path)})

    def write(self, path, line):
        return Use("create", {"path": path, "file_text": f"{line}\n"})

    def configuration(self):
        return [self.folder / name for name in ("hooks", "skills", "agents", "settings.json")]
