"""What `doctor`, `init` and `--dry-run` ask of an adapter."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from rematch_core.base.files import Json
from rematch_core.base.root import Root
from rematch_core.contracts.harness import Found


class Check(NamedTuple):
    """One thing that was looked at. A `note` is worth knowing, and does not fail `doctor`."""

    name: str
    state: Literal["ok", "note", "problem"]
    text: str
    #: The command that puts it right or, where there is none, what to do.
    fix: str = ""


class Change(NamedTuple):
    """Something that installing or uninstalling would do to a file."""

    path: Path
    #: An imperative sentence that names the path.
    text: str
    diff: str = ""


@runtime_checkable
class Planner(Protocol):
    """An `Installer` that can say what it would do. It writes nothing, and raises what the real thing would."""

    def plan_install(self, root: Root) -> Iterable[Change]:
        """Empty when everything is in place."""

    def plan_uninstall(self, root: Root) -> Iterable[Change]: ...


class Checkup(Protocol):
    """A provider of the kind `checkup`, named after its harness."""

    program: str
    #: What the user has to do after installing; empty if nothing.
    by_hand: str

    def is_present(self) -> bool:
        """Whether the host is used on this machine. It starts no program."""

    def version(self) -> Check: ...

    def checks(self, root: Root) -> Iterable[Check]:
        """For an installed adapter: whether its child answers, and whether the host is set to call it."""

    def installed_at(self, root: Root) -> float: ...

    def sessions_since(self, root: Root, settings: Json, since: float) -> Iterable[Found]:
        """The `Start` of each session with a prompt that the host has stored since then, and should have reported."""
