"""`profile.json`: which repository this machine keeps in step with, and how that last went."""

from dataclasses import asdict, dataclass
from pathlib import Path

from rematch_core.api import NewerFormat, RematchError, Root, parse_object, pretty_json, write_atomic

FORMAT = 1


@dataclass
class Link:
    remote: str
    #: The git branch.
    branch: str
    last_sync: float = 0.0
    #: Why the latest sync failed; empty if it did not.
    last_error: str = ""
    format: int = FORMAT

    def save(self, root: Root) -> None:
        write_atomic(link_file(root), pretty_json(asdict(self)))


def link_file(root: Root) -> Path:
    return root.path / "profile.json"


def find_link(root: Root) -> Link | None:
    path = link_file(root)
    if not path.exists():
        return None
    data = parse_object(path.read_bytes(), path)
    if isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise NewerFormat(path)
    kinds = {"remote": str, "branch": str, "last_sync": float, "last_error": str, "format": int}
    if {key: type(value) for key, value in data.items()} != kinds:
        raise RematchError(f"{path} is damaged. Delete it, and run `rematch profile adopt REMOTE` again.")
    return Link(**data)


def require_link(root: Root) -> Link:
    if link := find_link(root):
        return link
    raise RematchError(
        "This machine has no profile. Run `rematch profile init REMOTE` on your first machine, "
        "and `rematch profile adopt REMOTE` on the others."
    )
