"""Where omp keeps its files: one agent folder for each profile."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rematch_core.api import RematchError
from rematch_harness_kit.pi_family import AGENT_FOLDER_VARIABLE, OMP
from rematch_harness_kit.pi_family.history import FamilyHistory
from rematch_harness_kit.placement import configured_folder

DEFAULT = "default"
_PROFILE_NAME = re.compile(r"[a-z0-9]([a-z0-9._-]{0,62}[a-z0-9_-])?")


def config_root() -> Path:
    """omp puts even an absolute `PI_CONFIG_DIR` under the home folder."""
    return Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp").lstrip("/\\")


def agent_folder() -> Path:
    """The folder of the profile in force."""
    profile = os.environ.get("OMP_PROFILE", os.environ.get("PI_PROFILE", "")).strip() or DEFAULT
    if profile == DEFAULT:
        return _default_folder()
    if not _PROFILE_NAME.fullmatch(profile):
        raise RematchError(
            f"{profile!r} is not a name that omp allows for a profile. "
            "Check OMP_PROFILE and PI_PROFILE."
        )
    return config_root() / "profiles" / profile / "agent"


def _default_folder() -> Path:
    return configured_folder(AGENT_FOLDER_VARIABLE, str(config_root() / "agent"))


class OmpHistory(FamilyHistory):
    host = OMP

    def folders(self, skipped: list[str]) -> Iterable[Path]:
        data = configured_folder("XDG_DATA_HOME", "~/.local/share") / "omp"
        if DEFAULT not in skipped:
            yield from (
                folder / "sessions" for folder in (_default_folder(), config_root() / "agent", data)
            )
        yield from sorted(
            [*config_root().glob("profiles/*/agent/sessions"), *data.glob("profiles/*/sessions")]
        )


HISTORY = OmpHistory()
