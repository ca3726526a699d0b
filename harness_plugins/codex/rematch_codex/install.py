"""Installing: hooks and their server in the user's configuration, and a skill that only
the user can call.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import tomlkit

from rematch_codex import NAME
from rematch_codex.configuration import HOOKS_FILE, SERVER, SETTINGS_FILE, Configuration, our_hooks
from rematch_codex.home import codex_home
from rematch_codex.live import PREFIX
from rematch_codex.vocabulary import STATUS_SKILL
from rematch_core.api import (
    Change,
    Offered,
    RematchError,
    Root,
    pretty_json,
    render_document,
    write_atomic,
)
from rematch_harness_kit.launcher import launcher_path, write_launcher
from rematch_harness_kit.mcp import STAND_IN
from rematch_harness_kit.placement import Placements, holds, sync_folder
from rematch_harness_kit.user_config import UserConfig, clear_copies

_STATUS_FILES = {
    # The model sees the body only if the hook that answers the skill did not run.
    "SKILL.md": render_document(
        {
            "name": STATUS_SKILL,
            "description": "Show rematch's entries for this session, and what waits for approval",
        },
        "Tell the user that rematch did not answer. "
        f"It does when `${STATUS_SKILL}` is the whole message, and its "
        "hooks have been trusted in `/hooks`.\n",
    ),
    "agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
}
REVIEW = (
    'start `codex` and trust rematch\'s hooks when it says "Hooks need review", or in `/hooks`. '
    "Until then Codex skips them without a word."
)


def _link(root: Root) -> tuple[Path, Path]:
    return codex_home() / "skills" / STATUS_SKILL, root.harness(NAME) / STATUS_SKILL


def _placed(root: Root) -> Placements:
    place, _ = _link(root)
    return Placements(root, NAME).with_links_at(place)


def _with_our_entries(root: Root, placements: Placements) -> Configuration:
    home = codex_home()
    config = Configuration(home, launcher_path(root, NAME))
    if (other := placements.notes.get("home", str(home))) != str(home):
        raise RematchError(
            f"rematch is installed in {other}. Run `rematch uninstall {NAME}` to move it to {home}."
        )
    if config.is_taken:
        raise RematchError(
            f"{config.settings.path} has an MCP server named {SERVER} that this "
            "rematch did not add. "
            "Remove or rename it, then try again."
        )
    placements.check(*_link(root))
    config.add()
    return config


def _without_our_entries(root: Root, placements: Placements) -> list[UserConfig]:
    config = Configuration(
        Path(placements.notes.get("home") or codex_home()), launcher_path(root, NAME)
    )
    if config.is_taken:
        return []
    placements.notes["trust"] = config.remove(placements.notes.get("trust", ()))
    _require_writable(
        config, f"Remove the hooks and the MCP server that name {SERVER}, then uninstall again."
    )
    return [config.hooks, config.settings]


class CodexInstaller:
    def plan_install(self, root: Root) -> Iterable[Change]:
        placements = Placements(root, NAME)
        launcher = launcher_path(root, NAME)
        place, skill = _link(root)
        config = _with_our_entries(root, placements)
        _require_writable(config, f"`rematch install {NAME}` prints the change for you to make.")
        yield from placements.plan_link(
            place, skill, current=launcher.exists() and holds(skill, _STATUS_FILES)
        )
        yield from config.hooks.plan("Add rematch's hooks to")
        yield from config.settings.plan("Add the server that the hooks call to")

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        placements = _placed(root)
        for file in _without_our_entries(root, placements):
            yield from file.plan("Take rematch out of")
        yield from placements.plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        placements = Placements(root, NAME)
        launcher = launcher_path(root, NAME)
        place, skill = _link(root)
        config = _with_our_entries(root, placements)
        write_launcher(root, NAME, STAND_IN)
        for name, text in _STATUS_FILES.items():
            write_atomic(skill / name, text)
        placements.notes["home"] = str(codex_home())
        placements.notes.pop("trust", None)
        absent = [
            file.path.name for file in (config.hooks, config.settings) if not file.path.exists()
        ]
        placements.notes.setdefault("created", absent)
        placements.save()
        _require_writable(
            config, f"Add this yourself, then install again.\n{_by_hand(config, launcher)}"
        )
        placements.link(place, skill)
        # The server first: hooks without it would fail on every event.
        config.settings.save(first=not config.has_server)
        config.hooks.save(first=not config.has_hooks)
        return [
            f"rematch's hooks are in {config.hooks.path}, and the server that they call in "
            f"{config.settings.path}.",
            f"Linked {place}: type ${STATUS_SKILL} in Codex to see what waits for you.",
            f"Left to do: {REVIEW}",
        ]

    def uninstall(self, root: Root) -> Iterable[str]:
        placements = _placed(root)
        lines = []
        files = _without_our_entries(root, placements)
        # The hooks and the trust in them are in two files, and a kill may fall between. A root
        # that the user deleted is not made again for that.
        if placements.notes.get("trust") and root.path.exists():
            placements.save()
        for file in files:
            if file.changed:
                lines.append(f"Took rematch out of {file.path}.")
            # With no record, a file that has no backup and holds nothing else is one that we made.
            file.restore(
                created=file.path.name in placements.notes.get("created", [file.path.name])
            )
        return lines + [f"Removed {place}." for place in placements.remove_all()]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        placements = Placements(root, NAME)
        if "home" not in placements.notes:  # installing was cut short
            return []
        home = Path(placements.notes["home"])
        for name in (HOOKS_FILE, SETTINGS_FILE):
            clear_copies(home / name)
        agents = {PREFIX + entry.agent["name"]: entry.agent for entry in entries if entry.agent}
        files = {
            f"{name}.toml": tomlkit.dumps(
                {
                    "name": name,
                    "description": agent["description"],
                    "developer_instructions": agent["prompt"],
                }
            )
            for name, agent in agents.items()
        }
        sources = root.harness(NAME) / "agents"
        sync_folder(sources, files)
        copies = {home / "agents" / name: sources / name for name in files}
        placements.sync_shared_skills(home / "skills", entries, copies)
        # Codex lists a skill's name and path but not its description, so every trigger line stays
        # in the offer.
        return []


def _require_writable(config: Configuration, remedy: str) -> None:
    files = (config.hooks, config.settings)
    locked = [str(file.path) for file in files if file.changed and not file.writable]
    if locked:
        raise RematchError(
            f"{' and '.join(locked)} cannot be written, so Codex's configuration is "
            f"unchanged. {remedy}"
        )


def _by_hand(config: Configuration, launcher: Path) -> str:
    hooks = {"hooks": {event: [{"hooks": [hook]}] for event, hook in our_hooks(launcher).items()}}
    texts = [
        (config.settings, tomlkit.dumps({"mcp_servers": {SERVER: config.server()}})),
        (config.hooks, pretty_json(hooks)),
    ]
    return "".join(
        f"\nIn {file.path}:\n{text}" for file, text in texts if file.changed and not file.writable
    )


INSTALLER = CodexInstaller()
