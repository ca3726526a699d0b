"""omp as a model runner."""

import json
from pathlib import Path

from rematch_core.api import ModelCall
from rematch_harness_kit.pi_family.runner import FamilyRunner
from rematch_omp.profiles import agent_folder

#: Every source from which omp would start an MCP server. It has no option that turns them all off.
_SOURCES = (
    *(
        "native",
        "omp-plugins",
        "agent-plugins",
        "mcp-json",
        "claude",
        "claude-plugins",
        "codex",
        "cursor",
        "gemini",
    ),
    *("opencode", "vscode", "windsurf"),
)
#: omp 19.9.4 refuses `--no-tools` together with an extension, but takes an empty list of tools.
_BARE = ("--tools", ",", "--no-rules", "--no-title", "--no-lsp")
_SETTINGS = {
    "retry": {"modelFallback": False},
    "tier": {"openai": "none", "anthropic": "none", "google": "none"},
    # These would make model calls of their own with the prompt, or keep it.
    "memory": {"backend": "off"},
    "autolearn": {"enabled": False},
    "advisor": {"enabled": False},
    # A word in the prompt would change how the model is run.
    "magicKeywords": {"enabled": False},
}


class OmpRunner(FamilyRunner):
    program = "omp"

    def model_files(self) -> list[Path]:
        return [agent_folder() / name for name in ("models.yml", "models.yaml", "models.json")]

    def options(self, call: ModelCall, system: Path) -> list[str]:
        # One list disables both sources and model providers, and some names, such as `cursor`, are
        # both.
        disabled = {"disabledProviders": [source for source in _SOURCES if source != call.provider]}
        settings = system.with_name("settings.yml")
        settings.write_text(json.dumps(_SETTINGS | disabled), encoding="utf-8")
        bare = Path(__file__).with_name("bare.js")
        return [*_BARE, "--config", str(settings), "-e", str(bare)]
