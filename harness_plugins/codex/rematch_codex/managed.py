"""An administrator's requirements, which Codex puts over the user's settings."""

import os
from collections.abc import Iterator
from pathlib import Path

from rematch_codex.configuration import SERVER
from rematch_core.api import Check
from rematch_harness_kit.placement import configured_folder
from rematch_harness_kit.user_config import TomlConfig


def requirements_file() -> Path:
    if os.name == "nt":
        shared = configured_folder("ProgramData", r"C:\ProgramData")
        return shared / "OpenAI" / "Codex" / "requirements.toml"
    return Path("/etc/codex/requirements.toml")


def managed_checks() -> Iterator[Check]:
    file = requirements_file()
    required = TomlConfig(file).data
    requests = {}
    if required.get("allow_managed_hooks_only"):
        requests["allow_managed_hooks_only"] = "lift that setting"
    if required.get("features", {}).get("hooks") is False:
        requests["features.hooks"] = "lift that setting"
    if "mcp_servers" in required and SERVER not in required["mcp_servers"]:
        requests["mcp_servers"] = f"allow the server `{SERVER}` there"
    for key, request in requests.items():
        text = f"Managed settings switch rematch off in Codex: `{key}` in {file}."
        yield Check("managed", "problem", text, f"Ask your administrator to {request}.")
