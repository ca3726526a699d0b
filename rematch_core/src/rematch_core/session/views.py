"""What the parts of a session see of the objects that own them."""

from collections.abc import Iterable
from typing import Protocol

from rematch_core.base.project import Project
from rematch_core.base.root import Root
from rematch_core.session.snapshot import Offered, Snapshot


class RuntimeView(Protocol):
    """A `Runtime`, without its sessions."""

    root: Root
    harness: str
    switched_off: bool
    problem: str

    @property
    def snapshot(self) -> Snapshot: ...

    @property
    def capabilities(self) -> frozenset[str]: ...

    @property
    def listed(self) -> list[str]: ...

    @property
    def strict(self) -> bool: ...

    @property
    def nested(self) -> bool: ...

    def edited(self, branches: Iterable[str]) -> dict[str, str]: ...

    def set_up_in(self, folder: str) -> None: ...

    def run_as_user(self, *arguments: str) -> tuple[bool, str]: ...


class SessionView(Protocol):
    """What its parts need of a `LiveSession`."""

    key: str
    transcript: str
    marks_untyped: bool
    project: Project

    @property
    def active(self) -> bool: ...

    @property
    def entries(self) -> list[Offered]: ...
