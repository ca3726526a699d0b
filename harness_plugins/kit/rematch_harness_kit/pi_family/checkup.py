"""What checking Pi and checking omp have in common."""

from pathlib import Path

from rematch_core.api import Root
from rematch_harness_kit.checkup import PROBE, HostCheckup
from rematch_harness_kit.placement import Placements


class FamilyCheckup(HostCheckup):
    """What the checkups of Pi and omp share."""

    probe = {"event": {"type": "tool", "input": {}}, "place": {"id": PROBE, "cwd": "."}}

    def is_traced(self, root: Root, transcript: Path) -> bool:
        """A profile's sessions are under its name, wherever they are kept."""
        installed = {_profile(Path(link)) for link in Placements(root, self.host).links}
        return _profile(transcript) in installed


def _profile(path: Path) -> str:
    return next((folder.name for folder in path.parents if folder.parent.name == "profiles"), "")
