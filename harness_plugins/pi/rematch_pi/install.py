"""Installing rematch in Pi."""

from pathlib import Path

from rematch_harness_kit.pi_family import PI
from rematch_harness_kit.pi_family.install import FamilyInstaller
from rematch_pi.history import agent_folder


class PiInstaller(FamilyInstaller):
    host = PI

    def agent_folder(self) -> Path:
        return agent_folder()


INSTALLER = PiInstaller()
