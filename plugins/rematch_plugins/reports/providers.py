"""How `report` and `why` reach the lake, which comes later in the order of imports."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from rematch_core.api import ProviderKind

if TYPE_CHECKING:
    from rematch_core.api import App
    from rematch_plugins.reports.source import Lake

#: Opens the lake for one machine, or with "" for all of them.
LAKE: ProviderKind[Callable[[App, str], AbstractContextManager[Lake]]] = ProviderKind("lake")


def open_lake(app: App, machine: str | None) -> AbstractContextManager[Lake]:
    """Not by `app.provide`, which validates the policy, and that takes longer than the report."""
    return LAKE.load(app.plugins.choose(LAKE))(app, machine or "")
