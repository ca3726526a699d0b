"""What a worktree's path says of its repository. Managers differ, but use the same few shapes."""

import re
from dataclasses import dataclass, replace

from rematch_core.api import is_home

_CONTAINER = re.compile(r"(?:(.+?)[._-]+|\.)?(?:work-?trees?|\btrees|\bwt)", re.IGNORECASE)
_GENERATED = re.compile(r"(?=[a-f]*\d)[0-9a-f]{4,}(?:-.*)?")
_GIT_BRANCH_PREFIX = re.compile(
    r"feat(?:ure)?s?|(?:bug|hot)?fix|chore|refactor|release|task|docs|test|ci"
)
_MANY_PROJECTS = re.compile(
    r"|code|src|source|dev|develop(?:er|ment)|git|github|repos?|repositories|projects?|work"
    r"|workspaces?|documents|desktop|tmp|temp|var|opt|srv|mnt|data|my|[a-z]:"
    r"|agents?|ai|claude|codex|cursor|clients?|personal",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    #: What the worktrees of one repository have in common, and no others have.
    family: str = ""
    #: The folder that would be the repository's own.
    owner: str = ""
    #: What the repository would be called.
    name: str = ""


def parts_of(folder: str) -> list[str]:
    return folder.replace("\\", "/").rstrip("/").split("/")


def read_layout(folder: str) -> Layout:
    parts = parts_of(folder)
    for index, part in enumerate(parts[:-1]):
        above = parts[:index]
        container = _CONTAINER.fullmatch(part)
        below = parts[index + 1 :]
        if container and container[1] and not is_shared([*above, container[1]]):
            owner = "/".join([*above, container[1]])  # shop.worktrees/a
            return Layout(owner, owner)
        if container and above and not container[1] and not is_shared(above):
            return _inside("/".join(above), part, below)  # shop/.worktrees/a
        if container or (part == "workspaces" and _is_a_tools(above)):
            return _central("/".join([*above, part]), below)
    return Layout()


def _inside(owner: str, container: str, below: list[str]) -> Layout:
    """`owner` may also be a manager's own folder, which would not hide what it is for."""
    central = _central(f"{owner}/{container}", below)
    if central.family or not container.startswith("."):
        return replace(central, owner=owner)
    return Layout(owner, owner)


def _central(container: str, below: list[str]) -> Layout:
    below = _without_prefixes(below)
    if len(below) < 2:
        return Layout()
    if _GENERATED.fullmatch(below[0]):  # worktrees/1f3a/shop
        return Layout(f"{container}/*/{below[1]}", name=below[1])
    return Layout("/".join([container, *below[:-1]]), name=below[0])  # worktrees/shop/a


def _without_prefixes(parts: list[str]) -> list[str]:
    return [part for part in parts[:-1] if not _GIT_BRANCH_PREFIX.fullmatch(part)] + parts[-1:]


def is_shared(parts: list[str]) -> bool:
    """A folder that holds many projects, or a tool's own."""
    name = parts[-1]
    return name.startswith(".") or bool(_MANY_PROJECTS.fullmatch(name)) or is_home("/".join(parts))


def _is_a_tools(parts: list[str]) -> bool:
    """People keep unrelated repositories in a `workspaces` of their own."""
    return bool(parts) and (parts[-1].startswith(".") or parts[-1] == "conductor")
