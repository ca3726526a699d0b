"""Which model, if any, each session is waiting for."""

from functools import cached_property

from rematch_core.api import CLASSIFIER, MODEL_EDITOR, App, Models, Route, Session
from rematch_plugins.reflection.reflect.notebook import Notebook

#: The step that is done once a model has finished with a session.
STEP = "reflect"
_NEEDED = (CLASSIFIER, MODEL_EDITOR)


class Readers:
    def __init__(self, app: App) -> None:
        self.models = Models(app)
        self.notebook = Notebook(app)
        self.missing = [kind.name for kind in _NEEDED if not app.plugins.providers(kind)]

    def route(self, session: Session) -> Route | None:
        return None if self.missing else self.models.route(session)

    def gave_up(self, session: Session, route: Route) -> bool:
        return session.key in self._exhausted and self._exhausted[session.key] == str(route)

    def will_read(self, session: Session) -> bool:
        route = self.route(session)
        return route is not None and not self.gave_up(session, route)

    @cached_property
    def _exhausted(self) -> dict[str, str]:
        return self.notebook.exhausted()
