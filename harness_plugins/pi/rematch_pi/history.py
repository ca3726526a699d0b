"""Where Pi keeps its files."""

from collections.abc import Iterable
from pathlib import Path

from rematch_core.api import RematchError, parse_object
from rematch_harness_kit.pi_family import AGENT_FOLDER_VARIABLE, PI
from rematch_harness_kit.pi_family.history import FamilyHistory
from rematch_harness_kit.placement import configured_folder


def agent_folder() -> Path:
    return configured_folder(AGENT_FOLDER_VARIABLE, "~/.pi/agent")


class PiHistory(FamilyHistory):
    host = PI

    def folders(self, skipped: list[str]) -> Iterable[Path]:
        yield agent_folder() / "sessions"
        try:
            moved = parse_object(
                (agent_folder() / "settings.json").read_bytes(), "settings.json"
            ).get("sessionDir")
        except (OSError, RematchError):
            return  # Pi, too, does without settings that it cannot read
        # A relative one is inside each project, where only a live session can find it.
        if isinstance(moved, str) and Path(moved).expanduser().is_absolute():
            yield Path(moved).expanduser()


HISTORY = PiHistory()
