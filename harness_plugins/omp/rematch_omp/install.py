"""Installing into the profile in force, and rendering subagents."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Offered, Root
from rematch_harness_kit.link_installer import subagent_documents
from rematch_harness_kit.pi_family import OMP
from rematch_harness_kit.pi_family.install import FamilyInstaller
from rematch_harness_kit.placement import Placements, sync_folder
from rematch_omp.live import PREFIX
from rematch_omp.profiles import agent_folder, config_root


def profiles_without(root: Root) -> list[str]:
    installed = {Path(link).parents[1] for link in Placements(root, OMP).links}
    return sorted(
        folder.parent.name
        for folder in config_root().glob("profiles/*/agent")
        if folder not in installed
    )


class OmpInstaller(FamilyInstaller):
    host = OMP

    def agent_folder(self) -> Path:
        return agent_folder()

    def agent_folders(self) -> list[Path]:
        return [agent_folder(), config_root() / "agent", *config_root().glob("profiles/*/agent")]

    def install(self, root: Root) -> Iterable[str]:
        lines = list(super().install(root))
        if others := profiles_without(root):
            lines.append(
                f"Not installed in the profiles {', '.join(others)}: "
                "set OMP_PROFILE and install again."
            )
        return lines

    def other_files(self, root: Root, entries: Sequence[Offered]) -> dict[str, Path]:
        texts = subagent_documents(entries, PREFIX)
        folder = root.harness(OMP) / "agents"
        sync_folder(folder, texts)
        return {f"agents/{name}": folder / name for name in texts}


INSTALLER = OmpInstaller()
