"""Kinds of provider by which a feature calls one that comes later in the order of imports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from rematch_core.api import ProviderKind

if TYPE_CHECKING:
    from rematch_core.api import App, EntryState, Session


class SkillImporter(Protocol):
    """Stages the skills that are under a folder."""

    def __call__(
        self, app: App, folder: Path, branch: str, /, *, as_json: bool, yes: bool = False
    ) -> None:
        """It prints what it did. With `yes` it approves what waits, and does not ask."""


class ReplayTask(Protocol):
    """Finds the saved task that an entry won."""

    def __call__(self, app: App, state: EntryState, /) -> object | None:
        """None if there is none."""


class Copies(Protocol):
    """Reaches what left the root by one way, once `forget` has erased the originals."""

    def __call__(
        self, app: App, erased: Sequence[EntryState], sessions: Sequence[Session], /
    ) -> Iterable[str]:
        """Lines for the user: what was erased, and what they must erase."""


#: For `rematch import --forge`.
SKILL_IMPORTER: ProviderKind[SkillImporter] = ProviderKind("skill-importer")
#: Tells promotion which entries have a task to replay.
REPLAY_TASK: ProviderKind[ReplayTask] = ProviderKind("replay-task")
#: `forget` calls every provider.
COPIES: ProviderKind[Copies] = ProviderKind("copies")
