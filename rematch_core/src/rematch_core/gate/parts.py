"""What the gate works with."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rematch_core.base.policy import Policy
    from rematch_core.base.root import Root
    from rematch_core.plugins import Plugins
    from rematch_core.store.database import Store
    from rematch_core.store.journal import Journal
    from rematch_core.store.library import Library
    from rematch_core.store.sessions import Sessions
    from rematch_core.traces.files import Traces


class Parts(Protocol):
    """The parts of one root. They are properties, so that each can be opened on first use."""

    @property
    def root(self) -> "Root": ...

    @property
    def policy(self) -> "Policy": ...

    @property
    def plugins(self) -> "Plugins": ...

    @property
    def traces(self) -> "Traces": ...

    @property
    def store(self) -> "Store": ...

    @property
    def journal(self) -> "Journal": ...

    @property
    def library(self) -> "Library": ...

    @property
    def sessions(self) -> "Sessions": ...

    @property
    def warn(self) -> Callable[[str], None]: ...
