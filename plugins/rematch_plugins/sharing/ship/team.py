"""The scope `team`: files go where the team's hosts read them, so a teammate needs no rematch."""

import re
from collections.abc import Iterator

from rematch_core.api import (
    AGENT,
    CONDITIONS,
    FRAGMENT,
    SKILL,
    Entry,
    RematchError,
    Shipment,
    ShipOrder,
    TeamLayout,
    shipping_mark,
)
from rematch_plugins.sharing.ship.files import check_settings, marked, rendered
from rematch_plugins.sharing.ship.git_branch import Branch
from rematch_plugins.sharing.ship.tree import Tree

_ROOT_INSTRUCTIONS = "AGENTS.md"


def ship(entry: Entry, order: ShipOrder) -> Shipment:
    check_settings(order)
    if entry.spec.kind == "hook":
        raise RematchError(
            f"{entry.name} is a hook, which only rematch can run. Ship the skill that it enforces, "
            "or hand it to other users of rematch with `rematch library export`."
        )
    if order.foreign:
        raise RematchError(
            f"{entry.name} belongs to another repository. "
            "Ship it there, or name this one with --repo."
        )
    branch = Branch(order, entry.name)
    tree = branch.tree
    notes: list[str] = []
    layouts = _team_layouts(tree, order)
    if SKILL in entry.files:
        files = {
            path: body
            for path, body in rendered(entry, order).items()
            if path not in (AGENT, FRAGMENT)
        }
        for folder in _skill_folders(tree, entry, order, layouts):
            path = tree.resolve(f"{folder}/{entry.name}")
            tree.write_folder(path, files, order.id, only_add=_has_revision(tree, path, order))
    if AGENT in entry.files:
        notes += _write_subagent(tree, entry, order, layouts)
    notes += _write_fragment(tree, entry, order, layouts)
    if conditions := [key for key in CONDITIONS if getattr(entry.spec.when, key, None)]:
        notes.append(
            f"Hosts offer it in every session: they do not apply its {', '.join(conditions)}."
        )
    return branch.send(
        f"Add the {entry.spec.kind} {entry.name}", f"{entry.description}\n\n{order.evidence}", notes
    )


def _has_revision(tree: Tree, path: str, order: ShipOrder) -> bool:
    """Then whatever differs there is the team's edit, and stands."""
    return tree.is_marked(path, order.id, order.revision)


def _team_layouts(tree: Tree, order: ShipOrder) -> dict[str, TeamLayout]:
    """The hosts that were named; else those that the repository or the user's sessions
    there show; else all.
    """
    seen = [
        name
        for name, layout in order.layouts.items()
        if name in order.used_here or any(map(tree.has, layout.signs))
    ]
    if not order.layouts:
        raise RematchError(
            "No harness adapter says where a team keeps its skills. See `rematch plugins ls`."
        )
    return {name: order.layouts[name] for name in order.harnesses or seen or order.layouts}


def _skill_folders(
    tree: Tree, entry: Entry, order: ShipOrder, layouts: dict[str, TeamLayout]
) -> list[str]:
    """Where it was shipped before, and as few other folders as reach every host."""
    known = sorted({folder for layout in order.layouts.values() for folder in layout.skills})
    folders = [folder for folder in known if tree.is_marked(f"{folder}/{entry.name}", order.id)]
    for layout in sorted(layouts.values(), key=lambda layout: len(layout.skills)):
        if not set(layout.skills) & set(folders):
            folders.append(layout.skills[0])
    return folders


def _write_subagent(
    tree: Tree, entry: Entry, order: ShipOrder, layouts: dict[str, TeamLayout]
) -> Iterator[str]:
    if SKILL not in entry.files and not any(layout.subagent for layout in layouts.values()):
        raise RematchError(
            f"There are no subagents in {', '.join(layouts)}. Name another host with --harness."
        )
    document = entry.document(AGENT)
    for name, layout in layouts.items():
        if layout.subagent:
            path, text = layout.subagent(
                entry.name, document.text_field("description"), marked(document.body, order)
            )
            path = tree.claim(path, order.id)
            if not _has_revision(tree, path, order):
                tree.write(path, text.encode())
        else:
            yield f"{name} has no subagents, so it gets none."
    if SKILL not in entry.files and (entry.units or entry.scripts):
        yield "A subagent is one file, so its units and scripts stay behind."


def _write_fragment(
    tree: Tree, entry: Entry, order: ShipOrder, layouts: dict[str, TeamLayout]
) -> Iterator[str]:
    """Each host's instruction file gets the fragment once.

    No file is created that would hide another.
    """
    present = {
        name for layout in order.layouts.values() for name in layout.instructions if tree.has(name)
    }
    fragment = entry.text(FRAGMENT).strip()
    if not fragment:
        for name in present:
            if tree.is_marked(name, order.id):
                _place_block(tree, name, "", order)
        return
    would_hide = any(
        present.intersection(
            layout.instructions[layout.instructions.index(_ROOT_INSTRUCTIONS) + 1 :]
        )
        for layout in order.layouts.values()
        if _ROOT_INSTRUCTIONS in layout.instructions
    )
    wanted = {_ROOT_INSTRUCTIONS} if _ROOT_INSTRUCTIONS in present or not would_hide else set()
    for host, layout in layouts.items():
        name = next((name for name in layout.instructions if name in present | wanted), "")
        if not name:
            yield (
                f"{host} gets no fragment: a new {_ROOT_INSTRUCTIONS} would hide "
                f"{', '.join(sorted(present))}."
            )
        elif f"@{_ROOT_INSTRUCTIONS}".encode() not in (tree.read(tree.resolve(name)) or b""):
            wanted.add(name)
    forbidden = {
        name for layout in order.layouts.values() for name in layout.never_create
    } - present
    for name in sorted({tree.resolve(name) for name in wanted} - forbidden):
        if not _has_revision(tree, name, order):
            _place_block(tree, name, f"## {entry.name}\n{fragment}", order)


def _place_block(tree: Tree, path: str, text: str, order: ShipOrder) -> None:
    """Replace the entry's block, or append one.

    All else keeps its bytes, and the block takes the file's line ends.
    """
    old = tree.read(path) or b""
    closing = f"<!-- /rematch {order.id} -->"
    if b"\0" in old:
        raise RematchError(
            f"{path} is not UTF-8. Save it as UTF-8 in the repository, then ship again."
        )
    end = b"\r\n" if b"\r\n" in old else b"\n"
    block = f"{shipping_mark(order.id, order.revision)}\n{text}\n{closing}\n" if text else ""
    new = block.encode().replace(b"\n", end)
    opening = re.escape(shipping_mark(order.id))
    section = rf"(?s){opening}(?:(?!{opening}).)*?{re.escape(closing)}(?:\r?\n)?"
    if found := re.search(section.encode(), old):
        tree.write(path, old[: found.start()] + new + old[found.end() :])
    elif text:
        if not old or old.endswith(end * 2):
            gap = b""
        elif old.endswith(end):
            gap = end
        else:
            gap = end * 2
        tree.write(path, old + gap + new)
