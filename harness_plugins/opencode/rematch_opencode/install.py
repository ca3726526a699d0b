"""Installing: a link in the plugins folder, and a line in the terminal's settings for
the dialogs.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Change, Offered, Root
from rematch_harness_kit.launcher import shim_is_current
from rematch_harness_kit.placement import Placements
from rematch_harness_kit.shim import write_shim
from rematch_harness_kit.user_config import clear_copies
from rematch_opencode import NAME
from rematch_opencode.jsonc import PluginList
from rematch_opencode.places import config_folder

_SERVER = "server.js"
_TUI = "tui.js"


def _terminal_settings() -> PluginList:
    """The host reads both names.

    It moves old settings into `tui.json` unless that exists, so a new one is `.jsonc`.
    """
    paths = [config_folder() / name for name in ("tui.jsonc", "tui.json")]
    files = [PluginList(path) for path in paths if path.exists()]
    if files:
        return files[0]
    return PluginList(paths[0])


def _place() -> Path:
    return config_folder() / "plugins" / "rematch.js"


def _placed(root: Root) -> Placements:
    placements = Placements(root, NAME).with_links_at(_place())
    if placements.links and "settings" not in placements.notes:
        # The record went with the root. A file that has no backup and holds nothing else is one
        # that we made.
        placements.notes["settings"] = {str(_terminal_settings().path): True}
    return placements


class OpenCodeInstaller:
    def plan_install(self, root: Root) -> Iterable[Change]:
        folder = root.harness(NAME)
        settings = _terminal_settings()
        current = all(
            shim_is_current(root, NAME, Path(__file__).with_name(name), name)
            for name in (_SERVER, _TUI)
        )
        yield from Placements(root, NAME).plan_link(_place(), folder / _SERVER, current=current)
        settings.list_plugin((folder / _TUI).as_uri(), wanted=True)
        if settings.writable:
            yield from settings.plan("List rematch's dialogs in")

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        placements = _placed(root)
        for settings in map(PluginList, map(Path, placements.notes.get("settings", {}))):
            settings.list_plugin((root.harness(NAME) / _TUI).as_uri(), wanted=False)
            if settings.writable:
                yield from settings.plan("Take rematch's dialogs out of")
        yield from placements.plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        folder = root.harness(NAME)
        place = _place()
        placements = Placements(root, NAME)
        settings = _terminal_settings()
        dialogs = (folder / _TUI).as_uri()
        placements.check(place, folder / _SERVER)
        for name in (_SERVER, _TUI):
            write_shim(root, NAME, Path(__file__).with_name(name), name)
        placements.notes["skills"] = str(config_folder() / "skills")
        # Each file that lists the terminal plugin, and whether it was made for that.
        placements.notes.setdefault("settings", {}).setdefault(
            str(settings.path), not settings.path.exists()
        )
        placements.link(place, folder / _SERVER)
        settings.list_plugin(dialogs, wanted=True)
        if settings.changed and not settings.writable:
            listed = (
                f"{settings.path} is read-only. "
                f'For the dialogs, add "{dialogs}" to its "plugin" list.'
            )
        else:
            settings.save(first=True)
            listed = f"Listed the dialogs under `plugin` in {settings.path}."
        return [
            f"Linked {place} to {folder / _SERVER}.",
            listed,
            "It takes effect when OpenCode next starts.",
        ]

    def uninstall(self, root: Root) -> Iterable[str]:
        placements = _placed(root)
        dialogs = (root.harness(NAME) / _TUI).as_uri()
        files = [
            (PluginList(Path(path)), made)
            for path, made in placements.notes.get("settings", {}).items()
        ]
        lines = []
        for settings, made in files:
            settings.list_plugin(dialogs, wanted=False)
            if settings.writable:
                if settings.changed:
                    lines.append(f"Took the dialogs out of {settings.path}.")
                settings.restore(created=made)
            elif settings.changed:
                lines.append(
                    f'{settings.path} is read-only. Remove "{dialogs}" from its "plugin" list.'
                )
        return [*lines, *(f"Removed {place}." for place in placements.remove_all())]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        """Subagents need no files: the plugin adds each folder's own when OpenCode starts there."""
        placements = Placements(root, NAME)
        if not placements.notes:  # installing was cut short
            return []
        for path in placements.notes.get("settings", {}):
            clear_copies(Path(path))
        return placements.sync_shared_skills(Path(placements.notes["skills"]), entries)


INSTALLER = OpenCodeInstaller()
