"""Installing: one link to a plugin folder under the root. None of the user's settings is edited."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_claude_code import NAME
from rematch_claude_code.history import config_folder
from rematch_claude_code.live import CHILD_EVENTS, COMMAND_EVENTS
from rematch_claude_code.managed import SERVER
from rematch_claude_code.vocabulary import PREFIX
from rematch_core.api import Json, Offered, Root, pretty_json, render_document
from rematch_harness_kit.launcher import (
    SERVE,
    launcher_path,
    powershell_line,
    shell_line,
    write_launcher,
)
from rematch_harness_kit.link_installer import LinkInstaller, subagent_documents
from rematch_harness_kit.mcp import STAND_IN, mcp_hook
from rematch_harness_kit.placement import Placements, sync_folder

_COMMANDS = {
    "rematch": "Show rematch's entries for this session, and what waits for approval",
    "rematch-approve": "Approve a pending rematch entry, by name",
    "rematch-decline": "Decline a pending rematch entry, by name",
}
#: The model sees this only if the hook that answers the command did not run.
_UNANSWERED = (
    "Tell the user that rematch did not answer this command, "
    "and that `rematch status` may say why.\n"
)
_EXPIRY = (
    "Claude Code deletes transcripts after `cleanupPeriodDays`, 30 by default. "
    "`rematch learn` reads those that remain."
)
_START_SECONDS = 10
_USER_COMMAND_SECONDS = 30


def _hooks(launcher: Path) -> Json:
    hooks = {
        event: [{"hooks": [mcp_hook(SERVER, fields)]}] for event, fields in CHILD_EVENTS.items()
    }
    typed = mcp_hook(SERVER, CHILD_EVENTS["UserPromptExpansion"], _USER_COMMAND_SECONDS)
    command = {
        "type": "command",
        "command": shell_line(launcher, "hook"),
        "timeout": _START_SECONDS,
    }
    if os.name == "nt":
        # Left to itself the host picks Git Bash where there is one, and PowerShell elsewhere.
        command |= {"shell": "powershell", "command": powershell_line(launcher, "hook")}
    return {
        **hooks,
        "UserPromptExpansion": [{"matcher": f"^{PREFIX}.*", "hooks": [typed]}],
        **{event: [{"hooks": [command]}] for event in COMMAND_EVENTS},
    }


def _plugin_files(launcher: Path) -> dict[str, str]:
    objects = {
        ".claude-plugin/plugin.json": {
            "name": "rematch",
            "description": "Correct once, stay corrected.",
        },
        ".mcp.json": {"mcpServers": {"live": {"command": str(launcher), "args": [SERVE]}}},
        "hooks/hooks.json": {"hooks": _hooks(launcher)},
    }
    return {name: pretty_json(content) for name, content in objects.items()} | {
        f"commands/{name}.md": render_document(
            {"description": text, "disable-model-invocation": True}, _UNANSWERED
        )
        for name, text in _COMMANDS.items()
    }


class ClaudeInstaller(LinkInstaller):
    host = NAME
    source = "plugin"
    advice = ("It takes effect in the next Claude Code session.", _EXPIRY)

    def place(self) -> Path:
        return config_folder() / "skills" / "rematch"

    def files(self, root: Root) -> dict[str, str]:
        files = _plugin_files(launcher_path(root, NAME))
        return {f"{self.source}/{name}": text for name, text in files.items()}

    def notes(self) -> Json:
        return {"skills": str(self.place().parent)}

    def write_launcher(self, root: Root) -> None:
        write_launcher(root, NAME, STAND_IN)

    def place_entries(
        self, root: Root, placements: Placements, entries: Sequence[Offered]
    ) -> Iterable[str]:
        sync_folder(root.harness(NAME) / self.source / "agents", subagent_documents(entries))
        return super().place_entries(root, placements, entries)


INSTALLER = ClaudeInstaller()
