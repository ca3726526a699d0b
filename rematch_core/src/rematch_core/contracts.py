"""What adapters, verifiers and shipping targets implement."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from rematch_core.files import Json
from rematch_core.records import Record
from rematch_core.root import Root
from rematch_core.snapshot import Offered


@dataclass
class Source:
    """One history file that is being read."""

    path: Path
    #: The reader's own notes, saved after it has finished and given back next time. They hold no unredacted text.
    cursor: Json = field(default_factory=dict)
    #: Tells the user about damage, once for the file. The reader carries on.
    report: Callable[[str], None] = lambda problem: None


class Found(NamedTuple):
    """A record with the host's id of its session. Each session's first record in a reading is its `Start`."""

    session: str
    record: Record


class History(Protocol):
    """Reads a host's stored sessions. Records need ids that stay the same when a file is read again or forked."""

    def locate(self, settings: Json) -> Iterable[Path]:
        """The host's own history files and folders. `settings` is the policy, with the command's options over it."""

    def claims(self, path: Path) -> bool:
        """Whether a file met in a folder could be history, by its name alone."""

    def recognises(self, path: Path) -> bool:
        """Whether the file is this host's, by its content."""

    def companions(self, transcript: Path) -> Iterable[Path]:
        """The other files of a live session, such as its subagents'."""

    def stamp(self, path: Path) -> str:
        """A cheap value that changes whenever there may be more to read."""

    def read(self, source: Source) -> Iterator[Found]:
        """What is new since `source.cursor`. Records that were given before are harmless."""


class Installer(Protocol):
    """Changes only its own entries in a host's configuration. Each method returns lines for the user."""

    def install(self, root: Root) -> Iterable[str]:
        """Idempotent. It creates `root.harness(name)`, whose presence means that the adapter is installed."""

    def uninstall(self, root: Root) -> Iterable[str]:
        """Leaves the configuration as it was before, and removes `root.harness(name)`."""

    def render(self, root: Root, entries: Sequence[Offered]) -> None:
        """Bring files that the host reads by itself, such as subagents, in step with the live entries."""


@dataclass(frozen=True)
class Task:
    prompt: str
    commit: str
    #: The verifier's name, and its settings.
    verifier: str
    settings: Json


@dataclass(frozen=True)
class Rollout:
    """One attempt at a task."""

    worktree: Path
    records: Sequence[Record]


@dataclass(frozen=True)
class Verdict:
    passed: bool
    detail: str = ""


@dataclass(frozen=True)
class Shipment:
    """Where an entry went."""

    destination: str
    files: Sequence[str]
