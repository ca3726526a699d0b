"""Installing: one link in the host's `extensions` folder.

None of the user's settings is read or edited.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Change, Offered, RematchError, Root
from rematch_harness_kit.launcher import shim_is_current
from rematch_harness_kit.pi_family import OMP, PI
from rematch_harness_kit.placement import Placements, shared_skills
from rematch_harness_kit.shim import write_shim

_SOURCE = Path(__file__).with_name("extension.js")


class FamilyInstaller:
    """Subclasses name the `host` and its `agent_folder`.

    Installing with another folder in force adds that one.
    """

    host: str

    def agent_folder(self) -> Path:
        raise NotImplementedError

    def agent_folders(self) -> list[Path]:
        """Every folder that rematch may have been installed in."""
        return [self.agent_folder()]

    def other_files(self, root: Root, entries: Sequence[Offered]) -> dict[str, Path]:
        """More files to copy, by their place in the agent folder."""
        return {}

    def _place_in(self, agent_folder: Path) -> Path:
        return agent_folder / "extensions" / f"rematch-{self.host}.js"

    def _placed(self, root: Root) -> Placements:
        return Placements(root, self.host).with_links_at(*map(self._place_in, self.agent_folders()))

    def _place(self) -> Path:
        place = self._place_in(self.agent_folder())
        blocked = next(
            (path for path in place.parents if os.path.lexists(path) and not path.is_dir()), None
        )
        if blocked:
            raise RematchError(
                f"{blocked} is not a folder, or links to none. Fix that, then try again."
            )
        return place

    def plan_install(self, root: Root) -> Iterable[Change]:
        place = self._place()
        current = shim_is_current(root, self.host, _SOURCE, place.name)
        return Placements(root, self.host).plan_link(
            place, root.harness(self.host) / place.name, current=current
        )

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        return self._placed(root).plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        place = self._place()
        placements = Placements(root, self.host)
        placements.check(place, root.harness(self.host) / place.name)
        shim = write_shim(root, self.host, _SOURCE, place.name)
        placements.link(place, shim)
        return [f"Linked {place} to {shim}.", "It takes effect in the next session."]

    def uninstall(self, root: Root) -> Iterable[str]:
        placements = self._placed(root)
        sibling = Placements(root, PI if self.host == OMP else OMP)
        removed = placements.remove_all()
        if sibling.links:
            placements.hand_over(sibling)
        return [f"Removed {place}." for place in removed]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        placements = Placements(root, self.host)
        skills = shared_skills(entries)
        files = {
            f"skills/{skill.name}": skill.skill_folder(root) for skill in skills
        } | self.other_files(root, entries)
        # A folder that the user has deleted, such as an old profile, is not brought back.
        folders = [Path(link).parents[1] for link in placements.links if Path(link).parent.is_dir()]
        placed = placements.sync_copies(
            {folder / place: file for folder in folders for place, file in files.items()}
        )
        return [
            skill.id
            for skill in skills
            if any(folder / "skills" / skill.name in placed for folder in folders)
        ]
