"""Gemini CLI's folder and settings."""

import sys
from pathlib import Path
from typing import Any

from rematch_core.api import Json
from rematch_harness_kit.jsonc import read_jsonc
from rematch_harness_kit.placement import configured_folder

HOME_VARIABLE = "GEMINI_CLI_HOME"
_SYSTEM_FILES = {
    "darwin": "/Library/Application Support/GeminiCli/settings.json",
    "win32": r"C:\ProgramData\gemini-cli\settings.json",
}


def config_folder() -> Path:
    return configured_folder(HOME_VARIABLE, "~") / ".gemini"


def user_settings() -> Json:
    return read_jsonc(config_folder() / "settings.json")


def settings_files(folder: str = "") -> list[Path]:
    """For a session in `folder`, the strongest first."""
    default = _SYSTEM_FILES.get(sys.platform, "/etc/gemini-cli/settings.json")
    system = configured_folder("GEMINI_CLI_SYSTEM_SETTINGS_PATH", default)
    project = [Path(folder, ".gemini", "settings.json")] if folder else []
    defaults = system.with_name("system-defaults.json")
    return [system, *project, config_folder() / "settings.json", defaults]


def setting(name: str, folder: str = "") -> tuple[Any, Path | None]:
    """A value by its dotted name, and the file that sets it."""
    for file in settings_files(folder):
        value: Any = read_jsonc(file)
        for key in name.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value, file
    return None, None
