"""What verifiers and keep policies are given, and what they answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from rematch_core.base.files import Json
from rematch_core.entries.state import Standing
from rematch_core.traces.records import Record


class KeepPolicy(Protocol):
    """A provider of the kind `keep-policy`."""

    #: Whether trouble that has nothing to do with an entry counts against it.
    counts_any_harm: bool
    #: How many of a kept entry's latest votes its verdict depends on.
    memory: int

    def verdict(self, votes: Sequence[str], *, kept: bool = False) -> tuple[Standing, str]:
        """Where votes, oldest first, leave an entry: `provisional`, `kept` or `failed`, and why."""


@dataclass(frozen=True)
class Task:
    """What the agent was asked to do, and how an attempt is judged."""

    prompt: str
    commit: str
    #: The verifier's name, and its settings.
    verifier: str
    settings: Json


@dataclass(frozen=True)
class Rollout:
    """A finished attempt at a task. The files that the task protects are as they were before it."""

    worktree: Path
    records: Sequence[Record]
    #: The environment and the time limit for any command that the verifier runs.
    env: Mapping[str, str] = field(default_factory=dict)
    seconds: float = 600


@dataclass(frozen=True)
class Verdict:
    """A verifier that cannot tell raises `RematchError` instead, and then nothing is decided."""

    passed: bool
    #: Why it failed, with the gist on the first line. Editors read it.
    detail: str = ""
