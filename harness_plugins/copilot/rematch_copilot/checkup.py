"""What `init` and `doctor` know about Copilot CLI."""

from collections.abc import Iterable

from rematch_copilot import NAME
from rematch_copilot.history import HISTORY
from rematch_copilot.live import PROBE_EVENT
from rematch_copilot.vocabulary import config_folder
from rematch_core.api import Check, Root
from rematch_harness_kit.checkup import PROBE, HostCheckup
from rematch_harness_kit.jsonc import read_jsonc
from rematch_harness_kit.relay import probe_arguments


class CopilotCheckup(HostCheckup):
    host = NAME
    program = "copilot"
    history = HISTORY
    oldest = "1.0.102"
    upgrade = "copilot update"
    probe = {"sessionId": PROBE, "cwd": "."}
    probe_arguments = probe_arguments(PROBE_EVENT)

    def settings_checks(self, root: Root) -> Iterable[Check]:
        for file in (config_folder() / "settings.json", config_folder() / "config.json"):
            if read_jsonc(file).get("disableAllHooks"):
                fix = f'Remove "disableAllHooks" from {file}.'
                yield Check("hooks", "problem", "All hooks are switched off in Copilot CLI.", fix)


CHECKUP = CopilotCheckup()
