"""What `init` and `doctor` know about Codex."""

import json
import subprocess
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rematch_codex import NAME
from rematch_codex.configuration import SERVER, Configuration
from rematch_codex.history import HISTORY
from rematch_codex.home import codex_home
from rematch_codex.install import REVIEW
from rematch_codex.managed import managed_checks
from rematch_codex.vocabulary import STATUS_SKILL
from rematch_core.api import Check, Json, Root, find_program
from rematch_harness_kit.checkup import HostCheckup, hook_call
from rematch_harness_kit.launcher import launcher_path
from rematch_harness_kit.runner import json_lines

_SECONDS = 20
_TRUST = 'codex  # then trust rematch\'s hooks at "Hooks need review", or in /hooks'


class CodexCheckup(HostCheckup):
    host = program = NAME
    history = HISTORY
    oldest = "0.177.4"
    upgrade = "npm install -g @openai/codex@latest"
    by_hand = REVIEW
    probe = hook_call(hook_event_name="UserPromptSubmit", turn_id="1", prompt=f"${STATUS_SKILL}")

    def settings_checks(self, root: Root) -> Iterable[Check]:
        yield from managed_checks()
        config = Configuration(codex_home(), launcher_path(root, NAME))
        settings = config.settings
        if settings.data.get("features", {}).get("hooks") is False:
            yield Check(
                "hooks",
                "problem",
                "Hooks are switched off in Codex.",
                "codex features enable hooks",
            )
        elif config.has_hooks:
            yield self._trust(config)
        if settings.data.get("mcp_servers", {}).get(SERVER, {}).get("enabled") is False:
            fix = f"Remove `enabled = false` from [mcp_servers.{SERVER}] in {settings.path}."
            yield Check(
                "hooks",
                "problem",
                "The server that rematch's hooks call is disabled in Codex.",
                fix,
            )

    def _trust(self, config: Configuration) -> Check:
        """The settings show a review that was never done.

        Only Codex can say that a hook has changed since.
        """
        reviews = config.reviews()
        skipped = {key for key, review in reviews.items() if "trusted_hash" not in review}
        if not skipped and (program := find_program(self.program)):
            skipped = {
                hook["key"] for hook in _listed(program) if hook["trustStatus"] != "trusted"
            } & reviews.keys()
        if skipped:
            text = (
                f"Codex does not trust {len(skipped)} of rematch's {len(reviews)} hooks, "
                "and skips them in silence."
            )
            return Check("trust", "problem", text, _TRUST)
        if off := sum(review.get("enabled") is False for review in reviews.values()):
            text = f"Codex has {off} of rematch's {len(reviews)} hooks switched off."
            return Check(
                "trust", "problem", text, "codex  # then switch rematch's hooks on in /hooks"
            )
        return Check("trust", "ok", f"You have trusted all {len(reviews)} of rematch's hooks.")


def _listed(program: str) -> list[Json]:
    """Codex's own list of hooks; empty if it gives none.

    It exits without answering once its input is closed.
    """
    requests = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "rematch", "version": "1"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.home())]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        suppress(OSError, LookupError),
        subprocess.Popen([program, "app-server"], cwd=Path.home(), **pipes) as server,  # type: ignore[call-overload]
    ):
        timer = threading.Timer(_SECONDS, server.terminate)
        timer.start()
        try:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()
            replies = (
                reply
                for line in server.stdout
                for reply in json_lines(line.decode(errors="replace"))
            )
            listing = next((reply for reply in replies if reply.get("id") == 2), {})
            hooks: list[Json] = listing["result"]["data"][0]["hooks"]
            return hooks
        finally:
            timer.cancel()
            server.terminate()
    return []


CHECKUP = CodexCheckup()
