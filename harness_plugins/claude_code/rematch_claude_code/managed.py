"""An administrator's settings, which the host puts over the user's. Seen in 2.1.358."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rematch_core.api import Check, Json
from rematch_harness_kit.logins import read_settings
from rematch_harness_kit.placement import configured_folder

PLUGIN = "rematch@skills-dir"
SERVER = "plugin:rematch:live"
_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}
_SOURCE = {"source": "skills-dir"}
_SOURCE_TEXT = '{"source": "skills-dir"}'


def _folder() -> Path:
    default = _FOLDERS.get(sys.platform, "/etc/claude-code")
    return configured_folder("CLAUDE_CODE_MANAGED_SETTINGS_PATH", default)


def managed_files() -> list[Path]:
    """A later one overrides an earlier one."""
    folder = _folder()
    return [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))]


def managed_checks(server_command: list[str]) -> Iterator[Check]:
    """What keeps the host from loading rematch's plugin, its hooks or the server that they call."""
    settings: Json = {}
    places: dict[str, Path] = {}
    for file in managed_files():
        for key, value in read_settings(file).items():
            settings[key] = _merged(settings.get(key), value)
            places[key] = file
    for key, request in _obstacles(settings, server_command):
        yield _problem(f'"{key}" in {places[key]}', request)
    if (servers := _folder() / "managed-mcp.json").exists():
        request = 'use "allowedMcpServers" instead, since that file shuts out every other server'
        yield _problem(str(servers), request)


def _merged(earlier: object, later: object) -> object:
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | later
    return later


def _obstacles(settings: Json, command: list[str]) -> Iterator[tuple[str, str]]:
    for key in ("disableAllHooks", "allowManagedHooksOnly"):
        if settings.get(key) is True:
            yield key, "lift that setting"
    plugins = settings.get("enabledPlugins")
    if isinstance(plugins, dict) and plugins.get(PLUGIN) is False:
        yield "enabledPlugins", f"take {PLUGIN} out of it"
    names = [{"serverCommand": command}, {"serverName": SERVER}]
    if _leaves_out(settings.get("strictKnownMarketplaces"), [_SOURCE]):
        yield "strictKnownMarketplaces", f"add {_SOURCE_TEXT} to it"
    if _lists(settings.get("blockedMarketplaces"), [_SOURCE]):
        yield "blockedMarketplaces", f"take {_SOURCE_TEXT} out of it"
    if _leaves_out(settings.get("allowedMcpServers"), names):
        yield "allowedMcpServers", f"add {json.dumps(names[0])} to it"
    if _lists(settings.get("deniedMcpServers"), names):
        yield "deniedMcpServers", "take rematch's server out of it"


def _lists(value: object, wanted: Sequence[object]) -> bool:
    return isinstance(value, list) and any(item in wanted for item in value)


def _leaves_out(value: object, wanted: Sequence[object]) -> bool:
    return isinstance(value, list) and not _lists(value, wanted)


def _problem(cause: str, request: str) -> Check:
    text = f"Managed settings switch rematch off in Claude Code: {cause}."
    return Check("managed", "problem", text, f"Ask your administrator to {request}.")
