"""Installing: one link to a file of hooks under the root. None of the user's settings is edited."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_copilot import NAME
from rematch_copilot.live import EVENTS
from rematch_copilot.vocabulary import config_folder
from rematch_core.api import Change, Offered, Root, pretty_json, render_document, write_atomic
from rematch_harness_kit.hooked_session import SUBAGENT_PREFIX
from rematch_harness_kit.launcher import launcher_path
from rematch_harness_kit.placement import Placements, holds, sync_folder
from rematch_harness_kit.relay import HOOK_SECONDS, relay_command, write_relay


def _hooks(root: Root) -> str:
    """A `preToolUse` hook that fails denies the call, so it matters that these never do."""
    shell = "powershell" if os.name == "nt" else "bash"
    hooks = {}
    for event in EVENTS:
        command = relay_command(root, NAME, event, last=event == "sessionEnd")
        hooks[event] = [{"type": "command", shell: command, "timeoutSec": HOOK_SECONDS}]
    return pretty_json({"version": 1, "hooks": hooks})


def _link(root: Root) -> tuple[Path, Path]:
    return config_folder() / "hooks" / "rematch.json", root.harness(NAME) / "hooks.json"


def _placed(root: Root) -> Placements:
    place, _ = _link(root)
    return Placements(root, NAME).with_links_at(place)


class CopilotInstaller:
    def plan_install(self, root: Root) -> Iterable[Change]:
        place, hooks = _link(root)
        written = holds(hooks.parent, {hooks.name: _hooks(root)})
        current = written and launcher_path(root, NAME).exists()
        return Placements(root, NAME).plan_link(place, hooks, current=current)

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        return _placed(root).plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        place, hooks = _link(root)
        placements = Placements(root, NAME)
        placements.check(place, hooks)
        write_relay(root, NAME)
        write_atomic(hooks, _hooks(root))
        placements.notes["folder"] = str(config_folder())
        placements.link(place, hooks)
        return [f"Linked {place} to {hooks}.", "It takes effect in the next Copilot CLI session."]

    def uninstall(self, root: Root) -> Iterable[str]:
        return [f"Removed {place}." for place in _placed(root).remove_all()]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        files = {}
        for agent in (entry.agent for entry in entries if entry.agent):
            fields = {"name": SUBAGENT_PREFIX + agent["name"], "description": agent["description"]}
            files[f"{fields['name']}.agent.md"] = render_document(fields, agent["prompt"])
        own = root.harness(NAME) / "agents"
        sync_folder(own, files)
        placements = Placements(root, NAME)
        folder = Path(placements.notes["folder"])
        agents = {folder / "agents" / name: own / name for name in files}
        return placements.sync_shared_skills(folder / "skills", entries, agents)


INSTALLER = CopilotInstaller()
