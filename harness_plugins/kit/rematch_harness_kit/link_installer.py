"""Installing with one link to files under the root. None of the user's settings is edited."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rematch_core.api import Change, Json, Offered, Root, render_document, write_atomic
from rematch_harness_kit.launcher import launcher_path
from rematch_harness_kit.placement import Placements, holds
from rematch_harness_kit.relay import write_relay


class LinkInstaller:
    """Subclasses give `host`, `source`, `place`, `files` and `notes`."""

    #: The adapter's name.
    host: str
    #: The file or folder, in the adapter's own folder, that the link leads to.
    source: str
    #: What to tell the user after installing.
    advice: Sequence[str] = ()

    def place(self) -> Path:
        """Where the link goes."""
        raise NotImplementedError

    def files(self, root: Root) -> dict[str, str]:
        """The text of each file, by its path in the adapter's own folder."""
        raise NotImplementedError

    def notes(self) -> Json:
        """For `place_entries`: it also runs in the worker, whose environment may not say where
        the host's folder is. By default it needs `skills`, the host's folder of skills.
        """
        raise NotImplementedError

    def write_launcher(self, root: Root) -> None:
        """By default, the relay's."""
        write_relay(root, self.host)

    def place_entries(
        self, root: Root, placements: Placements, entries: Sequence[Offered]
    ) -> Iterable[str]:
        """`render`, once the host is installed. By default it copies the kept `shared` skills."""
        return placements.sync_shared_skills(Path(placements.notes["skills"]), entries)

    def plan_install(self, root: Root) -> Iterable[Change]:
        folder = root.harness(self.host)
        current = launcher_path(root, self.host).exists() and holds(folder, self.files(root))
        placements = Placements(root, self.host)
        return placements.plan_link(self.place(), folder / self.source, current=current)

    def plan_uninstall(self, root: Root) -> Iterable[Change]:
        return self._placed(root).plan_removal()

    def install(self, root: Root) -> Iterable[str]:
        folder = root.harness(self.host)
        place = self.place()
        source = folder / self.source
        placements = Placements(root, self.host)
        placements.check(place, source)
        self.write_launcher(root)
        for name, text in self.files(root).items():
            write_atomic(folder / name, text)
        placements.notes |= self.notes()
        placements.link(place, source)
        return [f"Linked {place} to {source}.", *self.advice]

    def uninstall(self, root: Root) -> Iterable[str]:
        return [f"Removed {place}." for place in self._placed(root).remove_all()]

    def render(self, root: Root, entries: Sequence[Offered]) -> Iterable[str]:
        placements = Placements(root, self.host)
        if not placements.notes:  # installing was cut short
            return []
        return self.place_entries(root, placements, entries)

    def _placed(self, root: Root) -> Placements:
        return Placements(root, self.host).with_links_at(self.place())


def subagent_documents(
    entries: Sequence[Offered], prefix: str = "", suffix: str = ".md"
) -> dict[str, str]:
    """Each subagent as Markdown, by its file's name. `prefix` goes before the subagent's name."""
    documents = {}
    for agent in (entry.agent for entry in entries if entry.agent):
        name = prefix + agent["name"]
        fields = {"name": name, "description": agent["description"]}
        documents[name + suffix] = render_document(fields, agent["prompt"])
    return documents
