"""omp as a model runner."""

import json
from pathlib import Path

from rematch_harness_kit.pi_family.runner import FamilyRunner

#: Every source from which omp would start an MCP server. It has no option that turns them all off.
_SOURCES = (
    *("native", "omp-plugins", "agent-plugins", "mcp-json", "claude", "claude-plugins", "codex", "cursor", "gemini"),
    *("opencode", "vscode", "windsurf"),
)
_SETTINGS = {
    "disabledProviders": _SOURCES,
    "retry": {"modelFallback": False},
    # These would make model calls of their own with the prompt, or keep it.
    "memory": {"backend": "off"},
    "autolearn": {"enabled": False},
    "advisor": {"enabled": False},
}


class OmpRunner(FamilyRunner):
    program = "omp"

    def options(self, system: Path) -> list[str]:
        (settings := system.with_name("settings.yml")).write_text(json.dumps(_SETTINGS), encoding="utf-8")
        bare = Path(__file__).with_name("bare.js")
        return ["--no-rules", "--no-title", "--no-lsp", "--config", str(settings), "-e", str(bare)]
