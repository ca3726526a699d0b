"""What `init` and `doctor` know about Claude Code."""

from collections.abc import Iterable

from rematch_claude_code import NAME
from rematch_claude_code.history import HISTORY, config_folder
from rematch_claude_code.managed import PLUGIN, managed_checks
from rematch_claude_code.vocabulary import PREFIX
from rematch_core.api import Check, Root
from rematch_harness_kit.checkup import HostCheckup, hook_call
from rematch_harness_kit.launcher import SERVE, launcher_path
from rematch_harness_kit.user_config import JsonConfig


class ClaudeCheckup(HostCheckup):
    host = NAME
    program = "claude"
    history = HISTORY
    oldest = "2.1.358"
    upgrade = "claude update"
    probe = hook_call(
        hook_event_name="UserPromptExpansion", command_name=f"{PREFIX}rematch", command_args=""
    )

    def settings_checks(self, root: Root) -> Iterable[Check]:
        yield from managed_checks([str(launcher_path(root, NAME)), SERVE])
        settings = JsonConfig(config_folder() / "settings.json")
        if settings.data.get("disableAllHooks"):
            fix = f'Remove "disableAllHooks" from {settings.path}.'
            yield Check(
                "hooks", "problem", "All hooks are switched off in Claude Code's settings.", fix
            )
        if (settings.data.get("enabledPlugins") or {}).get(PLUGIN) is False:
            fix = f"claude plugin enable {PLUGIN}"
            yield Check("hooks", "problem", "rematch's plugin is disabled in Claude Code.", fix)


CHECKUP = ClaudeCheckup()
