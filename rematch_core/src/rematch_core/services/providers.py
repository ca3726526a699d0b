"""The core's kinds of provider, each with the type that its targets must have.

Quick commands import this module, so what it names is imported only for annotations.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from rematch_core.declarations import ProviderKind

if TYPE_CHECKING:
    from rematch_core.app import App
    from rematch_core.base.files import Json
    from rematch_core.base.policy import Policy
    from rematch_core.contracts.harness import Checkup, ModelRunner, Solver
    from rematch_core.contracts.reflection import Brief, Edit
    from rematch_core.contracts.ship import TeamLayout
    from rematch_core.contracts.verifiers import KeepPolicy
    from rematch_core.services.prompts import Asker
    from rematch_core.store.corrections import Exchange, Question, Reading
    from rematch_core.store.library import Library


class Flagger(Protocol):
    """Scores a prompt from 0 to 1 for being a correction. It also runs in sessions."""

    def __call__(
        self, text: str, prev: str, /, *, interrupted: bool = False, rejected: bool = False
    ) -> float:
        """`prev` is the end of the agent's last message."""


class Classifier(Protocol):
    """Has a model find the lessons in prompts."""

    def __call__(self, asker: Asker, question: Question, /) -> Iterable[Reading]:
        """One reading for each batch."""


class ModelEditor(Protocol):
    """Has a model turn a lesson into an edit."""

    def __call__(self, asker: Asker, brief: Brief, /) -> Edit | None:
        """None if there is no lesson in it."""


@runtime_checkable
class EditsTogether(Protocol):
    """A `ModelEditor` may also have this method, to write several lessons in one call."""

    def together(self, asker: Asker, briefs: Sequence[Brief], /) -> Mapping[int, Edit | None]:
        """By position. A lesson that is left out is asked for again later."""


class Editor(Protocol):
    """Turns a correction into an edit, with no model."""

    def __call__(self, library: Library, branch: str, exchange: Exchange, /) -> Edit | None:
        """None if it states no rule."""


class Refit(Protocol):
    """Keeps a rule's predicates true to its line, when that is edited in its folder."""

    def __call__(self, predicates: Json, before: str, line: str, /) -> Json:
        """`predicates` has those of `when`, `mistake` and `omission` that the rule has."""


class Similarity(Protocol):
    """Finds related texts."""

    def __call__(
        self, app: App, queries: Sequence[str], texts: Sequence[str], /, *, close: bool
    ) -> list[list[int]]:
        """For each query, positions in `texts`. With `close`, only those that may say the same."""


#: Finds likely corrections with no model.
FLAGGER: ProviderKind[Flagger] = ProviderKind("flagger")
#: Tells corrections from other prompts with a model.
CLASSIFIER: ProviderKind[Classifier] = ProviderKind("classifier")
#: Writes lessons with a model.
MODEL_EDITOR: ProviderKind[ModelEditor] = ProviderKind("model-editor")
#: Writes lessons with no model.
EDITOR: ProviderKind[Editor] = ProviderKind("editor")
#: Fits predicates to an edited line.
REFIT: ProviderKind[Refit] = ProviderKind("refit")
#: Finds related texts. Every provider is used.
SIMILARITY: ProviderKind[Similarity] = ProviderKind("similarity")
#: Turns votes into a verdict.
KEEP_POLICY: ProviderKind[KeepPolicy] = ProviderKind("keep-policy")
#: Makes model calls. An adapter's has the adapter's name, as do the next three.
RUNNER: ProviderKind[Callable[[Policy], ModelRunner]] = ProviderKind("runner")
#: Runs a host unattended.
SOLVER: ProviderKind[Solver] = ProviderKind("solver")
#: Examines a host for `doctor` and `init`.
CHECKUP: ProviderKind[Checkup] = ProviderKind("checkup")
#: Says where a host reads skills and instructions in a repository.
TEAM_LAYOUT: ProviderKind[TeamLayout] = ProviderKind("team-layout")
