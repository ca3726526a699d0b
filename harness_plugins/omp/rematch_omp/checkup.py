"""What `init` and `doctor` know about omp."""

from collections.abc import Iterable

from rematch_core.api import Check, Root
from rematch_harness_kit.pi_family import OMP
from rematch_harness_kit.pi_family.checkup import FamilyCheckup
from rematch_omp.install import profiles_without
from rematch_omp.profiles import HISTORY


class OmpCheckup(FamilyCheckup):
    host = program = OMP
    history = HISTORY
    oldest = "18.2.3"
    upgrade = "omp update"

    def settings_checks(self, root: Root) -> Iterable[Check]:
        for name in profiles_without(root):
            fix = f"OMP_PROFILE={name} rematch install omp"
            yield Check("profiles", "note", f"rematch is not installed in the profile {name}.", fix)


CHECKUP = OmpCheckup()
