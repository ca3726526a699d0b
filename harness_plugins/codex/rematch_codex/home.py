"""Where Codex keeps its configuration and its sessions."""

from pathlib import Path

from rematch_harness_kit.placement import configured_folder


def codex_home() -> Path:
    return configured_folder("CODEX_HOME", "~/.codex")
