"""What `init` and `doctor` know about Gemini CLI."""

from collections.abc import Iterable

from rematch_core.api import Check, Root
from rematch_gemini import NAME
from rematch_gemini.history import HISTORY
from rematch_gemini.live import ACP_SEEN, COMMAND, NO_TOOL_HOOKS
from rematch_gemini.settings import config_folder, setting
from rematch_harness_kit.checkup import PROBE, HostCheckup
from rematch_harness_kit.jsonc import read_jsonc
from rematch_harness_kit.relay import probe_arguments


class GeminiCheckup(HostCheckup):
    host = NAME
    program = "gemini"
    history = HISTORY
    oldest = "0.72.0"
    upgrade = "npm install -g @google/gemini-cli"
    probe = {"session_id": PROBE, "cwd": ".", "prompt": f"{COMMAND} show"}
    probe_arguments = probe_arguments("BeforeAgent")

    def settings_checks(self, root: Root) -> Iterable[Check]:
        enabled, file = setting("hooksConfig.enabled")
        if enabled is False:
            fix = f'Remove "enabled" from "hooksConfig" in {file}.'
            yield Check("hooks", "problem", "All hooks are switched off in Gemini CLI.", fix)
        disabled, file = setting("hooksConfig.disabled")
        if "rematch" in (disabled or ()):
            fix = f'Remove "rematch" from "hooksConfig.disabled" in {file}.'
            yield Check("hooks", "problem", "rematch's hooks are disabled in Gemini CLI.", fix)
        switches = read_jsonc(config_folder() / "extensions" / "extension-enablement.json")
        if any(rule.startswith("!") for rule in switches.get("rematch", {}).get("overrides", ())):
            text = "rematch's extension is disabled in Gemini CLI, in some folders or in all."
            yield Check("hooks", "problem", text, "gemini extensions enable rematch")
        if (root.harness(NAME) / ACP_SEEN).exists():
            yield Check("editor", "note", NO_TOOL_HOOKS)


CHECKUP = GeminiCheckup()
