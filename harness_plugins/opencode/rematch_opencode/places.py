"""Where OpenCode keeps things. It uses the XDG folders on every system."""

import os
from pathlib import Path

from rematch_harness_kit.placement import configured_folder


def config_folder() -> Path:
    """`OPENCODE_CONFIG_DIR` only adds a folder: this one is always read."""
    return configured_folder("XDG_CONFIG_HOME", "~/.config") / "opencode"


def data_folder() -> Path:
    return configured_folder("XDG_DATA_HOME", "~/.local/share") / "opencode"


def database_path() -> Path:
    """That of a release build. `OPENCODE_DB` is absolute, or a name in the data folder."""
    return data_folder() / (os.environ.get("OPENCODE_DB") or "opencode.db")


def all_databases() -> list[Path]:
    """Other builds use `opencode-<channel>.db`."""
    return [database_path(), *sorted(data_folder().glob("opencode*.db"))]
