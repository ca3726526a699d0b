"""Installing: one link to an extension under the root. None of the user's settings is edited."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Change, Json, Offered, Root, pretty_json, render_document, write_atomic
from rematch_gemini import NAME
from rematch_gemini.live import COMMAND, EVENTS, NO_TOOL_HOOKS
from rematch_gemini.settings import config_folder
from rematch_harness_kit.hooked_session import SUBAGENT_PREFIX
from rematch_harness_kit.launcher import launcher_path
from rematch_harness_kit.placement import Placements, holds, sync_folder
from rematch_harness_kit.relay import HOOK_SECONDS, relay_command, write_relay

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


def _link(root: Root) -> tuple[Path, Path]:
    return config_folder() / "extensions" / "rematch", root.harness(NAME) / "extension"


def _placed(root: Root) -> Placements:
    place, _ = _link(root)
    return Placements(root, NAME).with_links_at(place)


class GeminiInstaller:
    def plan_install(self, root: Root) -> Iterable[Change]:
        place, extension = _link(root)
        current = launcher_path(root, NAME).exists() and holds(extension, _extension_files(root))
        return Placements(root, NAME).plan_link(place, extension, current=current)

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        return _placed(root).plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        place, extension = _link(root)
        placements = Placements(root, NAME)
        placements.check(place, extension)
        write_relay(root, NAME)
        for name, text in _extension_files(root).items():
            write_atomic(extension / name, text)
        placements.notes["skills"] = str(config_folder() / "skills")
        placements.link(place, extension)
        return [
            f"Linked {place} to {extension}.",
            "It takes effect in the next Gemini CLI session.",
            NO_TOOL_HOOKS,
            _EXPIRY,
        ]

    def uninstall(self, root: Root) -> Iterable[str]:
        return [f"Removed {place}." for place in _placed(root).remove_all()]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        files = {}
        for agent in (entry.agent for entry in entries if entry.agent):
            fields = {"name": SUBAGENT_PREFIX + agent["name"], "description": agent["description"]}
            files[f"{fields['name']}.md"] = render_document(fields, agent["prompt"])
        sync_folder(root.harness(NAME) / "extension" / "agents", files)
        placements = Placements(root, NAME)
        return placements.sync_shared_skills(Path(placements.notes["skills"]), entries)


INSTALLER = GeminiInstaller()
