"""Installing: one link to an extension under the root. None of the user's settings is edited."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Json, Offered, Root, pretty_json
from rematch_gemini import NAME
from rematch_gemini.live import COMMAND, EVENTS, NO_TOOL_HOOKS
from rematch_gemini.settings import config_folder
from rematch_harness_kit.hooked_session import SUBAGENT_PREFIX
from rematch_harness_kit.link_installer import LinkInstaller, subagent_documents
from rematch_harness_kit.placement import Placements, sync_folder
from rematch_harness_kit.relay import HOOK_SECONDS, relay_command

_COMMANDS = {
    "rematch": ("show", "Show rematch's entries for this session, and what waits for approval"),
    "rematch-approve": ("approve", "Approve a pending rematch entry, by name"),
    "rematch-decline": ("decline", "Decline a pending rematch entry, by name"),
}
_EXPIRY = "Gemini CLI deletes chats after 30 days. `rematch learn` reads those that remain."


def _hook(root: Root, event: str) -> Json:
    command = relay_command(root, NAME, event, last=event == "SessionEnd")
    hook = {"type": "command", "name": "rematch", "command": command}
    return {"hooks": [hook | {"timeout": HOOK_SECONDS * 1000}]}


def _extension_files(root: Root) -> dict[str, str]:
    manifest = {"name": "rematch", "version": "1.0.0", "description": "Correct once."}
    files = {
        "gemini-extension.json": pretty_json(manifest),
        "hooks/hooks.json": pretty_json({"hooks": {e: [_hook(root, e)] for e in EVENTS}}),
    }
    for name, (action, description) in _COMMANDS.items():
        prompt = json.dumps(f"{COMMAND} {action} {{{{args}}}}")
        files[f"commands/{name}.toml"] = f'description = "{description}"\nprompt = {prompt}\n'
    return files


class GeminiInstaller(LinkInstaller):
    host = NAME
    source = "extension"
    advice = ("It takes effect in the next Gemini CLI session.", NO_TOOL_HOOKS, _EXPIRY)

    def place(self) -> Path:
        return config_folder() / "extensions" / "rematch"

    def files(self, root: Root) -> dict[str, str]:
        return {f"{self.source}/{name}": text for name, text in _extension_files(root).items()}

    def notes(self) -> Json:
        return {"skills": str(config_folder() / "skills")}

    def place_entries(
        self, root: Root, placements: Placements, entries: Sequence[Offered]
    ) -> Iterable[str]:
        agents = subagent_documents(entries, SUBAGENT_PREFIX)
        sync_folder(root.harness(NAME) / self.source / "agents", agents)
        return super().place_entries(root, placements, entries)


INSTALLER = GeminiInstaller()
