"""What shipping targets are given, and what they answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class TeamLayout:
    """A provider of the kind `team-layout`, named after its harness: what the host
    reads in a repository.
    """

    #: Files and folders whose presence shows that a team uses the host.
    signs: tuple[str, ...]
    #: The folders that it reads skills from, the one to write to first.
    skills: tuple[str, ...]
    #: It reads the first of these instruction files that exists.
    instructions: tuple[str, ...]
    #: `(name, description, prompt) -> (path, text)` for a subagent, if the host has them.
    subagent: Callable[[str, str, str], tuple[str, str]] | None = None
    #: Whether the model is always shown the trigger lines of those skills.
    lists_triggers: bool = True
    #: Files that must never be created, since they hide the repository's own instructions.
    never_create: tuple[str, ...] = ()


@dataclass(frozen=True)
class ShipOrder:
    """What `rematch ship` asks of a target.

    The entry and the evidence have passed the allow-list.
    """

    #: The entry's id, and the start of the hash of its live revision.
    id: str
    revision: str
    #: The counters, in Markdown.
    evidence: str
    #: `--repo`, or the current folder.
    folder: Path
    #: The entry is another repository's, and the user has not named this one.
    foreign: bool = False
    dry_run: bool = False
    push: bool = False
    pr: bool = False
    remote: str = ""
    base: str = ""
    #: Commit under the user's own git identity.
    as_me: bool = False
    #: Every host's layout; the hosts that the user named; and those that the user has run in this
    #: repository.
    layouts: Mapping[str, TeamLayout] = field(default_factory=dict)
    harnesses: Sequence[str] = ()
    used_here: Sequence[str] = ()
    #: The target's own settings, from `--set KEY=VALUE`.
    settings: Mapping[str, str] = field(default_factory=dict)
    #: For an entry that came from a repository's `.rematch/`, its name there.
    copy_of: str = ""
    #: The ids of the rules that it has replaced, and for copies of a team's rules, their names too.
    replaces: Sequence[str] = ()


@dataclass(frozen=True)
class Shipment:
    """Where an entry went, or would go in a dry run."""

    destination: str
    files: Sequence[str]
    #: Lines for the user.
    notes: Sequence[str] = ()
