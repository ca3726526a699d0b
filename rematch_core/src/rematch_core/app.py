"""What commands, steps and sections are given."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

from rematch_core.base.files import Json
from rematch_core.parts import Parts

if TYPE_CHECKING:
    from rematch_core.gate.gate import Gate
    from rematch_core.traces.records import Record


class App(Parts):
    """One root's parts, with its gate.

    Use it as a context manager: on leaving, what changed is published to sessions.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if "journal" in vars(self) and self.journal.changed:
                self.publish()
        finally:
            if "store" in vars(self):
                self.store.close()

    def save_settings(self, settings: Json) -> None:
        """Validate and write the policy, and let sessions know."""
        from rematch_core.base.policy import write_settings

        write_settings(self.root, settings)
        self.reload_policy()
        self.publish()

    @cached_property
    def gate(self) -> "Gate":
        from rematch_core.gate.gate import Gate

        return Gate(self)

    def trace_to_send(self, session: str) -> "list[Record]":
        """A session's records for a model or an export, less what reached a folder in `exclude`.

        The folder may have been excluded after they were stored.
        """
        from rematch_core.traces.scrub import without_excluded

        return without_excluded(self.traces.read(session), self.policy.excluded_folders())

    def take_in_edits(self) -> None:
        """For commands that only read: the gate, which is slow to load, is called only
        if a folder has changed.
        """
        if self.library.unsettled():
            self.gate.refresh()

    def publish(self) -> None:
        from rematch_core.publish import publish

        publish(self)
