"""Writing skills, subagents and instructions where the team's hosts read them."""

import re
from collections.abc import Iterator
from functools import cached_property

from rematch_core.api import (
    AGENT,
    FRAGMENT,
    SKILL,
    SPEC,
    Entry,
    RematchError,
    ShipOrder,
    shipping_mark,
)
from rematch_plugins.sharing.ship.files import marked, rendered
from rematch_plugins.sharing.ship.tree import Tree
from rematch_plugins.sharing.team.block import appended, line_end

_ROOT_INSTRUCTIONS = "AGENTS.md"


class Places:
    def __init__(self, tree: Tree, order: ShipOrder) -> None:
        self._tree = tree
        self._known = order.layouts
        hosts = _team_hosts(tree, order)
        self._is_known = bool(hosts)
        self._hosts = {name: order.layouts[name] for name in hosts or order.layouts}
        self._present = {
            name
            for layout in self._known.values()
            for name in layout.instructions
            if tree.has(name)
        }

    def instruction_files(self) -> list[str]:
        """As few as reach every host once. The file that most hosts read comes first."""
        files = {self._tree.resolve(name) for name in self._file_of.values() if name}
        if _ROOT_INSTRUCTIONS in self._present:
            files.add(self._tree.resolve(_ROOT_INSTRUCTIONS))
        return sorted(files, key=lambda file: (file != _ROOT_INSTRUCTIONS, file))

    def files_of_hosts_without_triggers(self) -> list[str]:
        """Such a host shows only a skill's name, which tells an agent no rule."""
        names = [
            name for host, name in self._file_of.items() if not self._hosts[host].lists_triggers
        ]
        return sorted({self._tree.resolve(name) for name in names if name})

    def unreached(self) -> Iterator[str]:
        for host, name in self._file_of.items():
            if not name:
                yield (
                    f"{host} is not told: a new {_ROOT_INSTRUCTIONS} would hide "
                    f"{', '.join(sorted(self._present))} from the team's other hosts."
                )

    def read_instructions(self, path: str) -> bytes:
        text = self._tree.read(path) or b""
        if b"\0" in text:
            raise RematchError(
                f"{path} is not UTF-8. Save it as UTF-8 in the repository, then ship again."
            )
        return text

    def shipped_skills(self, entry: Entry, order: ShipOrder) -> list[str]:
        """The skill folders that hold an earlier shipment of the entry."""
        known = sorted({folder for layout in self._known.values() for folder in layout.skills})
        paths = [f"{folder}/{entry.name}" for folder in known]
        return [path for path in paths if self._tree.is_marked(path, order.id)]

    def write_skill(self, entry: Entry, order: ShipOrder) -> list[str]:
        """Where it was shipped before, and in as few other folders as reach every host.

        Returns its folders.
        """
        tree = self._tree
        folders = [path.rpartition("/")[0] for path in self.shipped_skills(entry, order)]
        for layout in sorted(self._hosts.values(), key=lambda layout: len(layout.skills)):
            if not set(layout.skills) & set(folders):
                folders.append(layout.skills[0])
        files = rendered(entry, order)
        files = {path: files[path] for path in files if path not in (AGENT, FRAGMENT, SPEC)}
        paths = sorted({tree.resolve(f"{folder}/{entry.name}") for folder in folders})
        for path in paths:
            tree.write_folder(path, files, order.id, only_add=self._has_revision(path, order))
            tree.remove(f"{path}/{SPEC}")  # where version 0.1.0 kept the predicates
        return paths

    def write_subagent(self, entry: Entry, order: ShipOrder) -> Iterator[str]:
        if SKILL not in entry.files and not any(one.subagent for one in self._hosts.values()):
            raise RematchError(
                f"There are no subagents in {', '.join(self._hosts)}. "
                "Name another host with --harness."
            )
        document = entry.document(AGENT)
        for name, layout in self._hosts.items():
            if layout.subagent:
                path, text = layout.subagent(
                    entry.name, document.text_field("description"), marked(document.body, order)
                )
                path = self._tree.claim(path, order.id)
                if not self._has_revision(path, order):
                    self._tree.write(path, text.encode())
            else:
                yield f"{name} has no subagents, so it gets none."
        if SKILL not in entry.files and (entry.units or entry.scripts):
            yield "A subagent is one file, so its units and scripts stay behind."

    def write_fragment(self, entry: Entry, order: ShipOrder) -> None:
        """An entry that no longer has a fragment loses its section."""
        fragment = entry.text(FRAGMENT).strip()
        if not fragment:
            for name in self._present:
                if self._tree.is_marked(name, order.id):
                    self._place_section(name, "", order)
            return
        for path in self.instruction_files():
            if not self._has_revision(path, order):
                self._place_section(path, f"## {entry.name}\n{fragment}", order)

    def _has_revision(self, path: str, order: ShipOrder) -> bool:
        """Then whatever differs there is the team's edit, and stands."""
        return self._tree.is_marked(path, order.id, order.revision)

    @cached_property
    def _file_of(self) -> dict[str, str]:
        """The file to write for each host, or nothing if a new one would hide another."""
        would_hide = _ROOT_INSTRUCTIONS not in self._present and any(
            self._present.intersection(names[names.index(_ROOT_INSTRUCTIONS) :])
            for names in (layout.instructions for layout in self._hosts.values())
            if _ROOT_INSTRUCTIONS in names
        )
        usable = self._present if would_hide else self._present | {_ROOT_INSTRUCTIONS}
        files = {}
        for host, layout in self._hosts.items():
            name = next((name for name in layout.instructions if name in usable), "")
            if not name and _ROOT_INSTRUCTIONS not in layout.instructions:
                # A file that only one host reads is not made on the chance that someone uses it.
                own = [name for name in layout.instructions if name not in layout.never_create]
                if not (own and self._is_known):
                    continue
                name = own[0]
            text = self._tree.read(self._tree.resolve(name)) if name else None
            imports_root = re.search(rb"@(\./)?AGENTS\.md", text or b"") and not would_hide
            files[host] = _ROOT_INSTRUCTIONS if imports_root else name
        return files

    def _place_section(self, path: str, text: str, order: ShipOrder) -> None:
        """Replace the entry's section, or append one.

        All else keeps its bytes, and the section takes the file's line ends.
        """
        old = self.read_instructions(path)
        closing = f"<!-- /rematch {order.id} -->"
        block = f"{shipping_mark(order.id, order.revision)}\n{text}\n{closing}\n" if text else ""
        new = block.encode().replace(b"\n", line_end(old))
        opening = re.escape(shipping_mark(order.id))
        section = rf"(?s){opening}(?:(?!{opening}).)*?{re.escape(closing)}(?:\r?\n)?"
        if found := re.search(section.encode(), old):
            self._tree.write(path, old[: found.start()] + new + old[found.end() :])
        elif text:
            self._tree.write(path, appended(old, new))


def _team_hosts(tree: Tree, order: ShipOrder) -> list[str]:
    """Those that were named; else those that the repository or the user's sessions there show."""
    if not order.layouts:
        raise RematchError(
            "No harness adapter says where a team keeps its skills. See `rematch plugins ls`."
        )
    return list(order.harnesses) or [
        name
        for name, layout in order.layouts.items()
        if name in order.used_here or any(map(tree.has, layout.signs))
    ]
