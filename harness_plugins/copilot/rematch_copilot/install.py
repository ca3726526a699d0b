"""Installing: one link to a file of hooks under the root. None of the user's settings is edited."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_copilot import NAME
from rematch_copilot.live import EVENTS
from rematch_copilot.vocabulary import config_folder
from rematch_core.api import Json, Offered, Root, pretty_json
from rematch_harness_kit.hooked_session import SUBAGENT_PREFIX
from rematch_harness_kit.link_installer import LinkInstaller, subagent_documents
from rematch_harness_kit.placement import Placements, sync_folder
from rematch_harness_kit.relay import HOOK_SECONDS, relay_command


def _hooks(root: Root) -> str:
    """A `preToolUse` hook that fails denies the call, so it matters that these never do."""
    shell = "powershell" if os.name == "nt" else "bash"
    hooks = {}
    for event in EVENTS:
        command = relay_command(root, NAME, event, last=event == "sessionEnd")
        hooks[event] = [{"type": "command", shell: command, "timeoutSec": HOOK_SECONDS}]
    return pretty_json({"version": 1, "hooks": hooks})


class CopilotInstaller(LinkInstaller):
    host = NAME
    source = "hooks.json"
    advice = ("It takes effect in the next Copilot CLI session.",)

    def place(self) -> Path:
        return config_folder() / "hooks" / "rematch.json"

    def files(self, root: Root) -> dict[str, str]:
        return {self.source: _hooks(root)}

    def notes(self) -> Json:
        return {"folder": str(config_folder())}

    def place_entries(
        self, root: Root, placements: Placements, entries: Sequence[Offered]
    ) -> Iterable[str]:
        files = subagent_documents(entries, SUBAGENT_PREFIX, ".agent.md")
        own = root.harness(NAME) / "agents"
        sync_folder(own, files)
        folder = Path(placements.notes["folder"])
        agents = {folder / "agents" / name: own / name for name in files}
        return placements.sync_shared_skills(folder / "skills", entries, agents)


INSTALLER = CopilotInstaller()
