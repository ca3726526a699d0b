"""One session in front of one model."""

from dataclasses import dataclass
from functools import cached_property

from rematch_core.api import App, Asker, Exchange, Record, Session, exchanges
from rematch_plugins.reflection.reflect.notebook import Notebook


@dataclass
class Sitting:
    app: App
    notebook: Notebook
    asker: Asker
    session: Session

    @cached_property
    def records(self) -> list[Record]:
        return list(self.app.traces.read(self.session.key))

    @cached_property
    def said(self) -> list[Exchange]:
        return list(exchanges(self.records))

    def may_send(self, key: str) -> bool:
        """Whether text from another session may join this one's calls."""
        other = self.app.sessions.get(key)
        return other is not None and self.asker.models.may_send(other, self.asker.route)
