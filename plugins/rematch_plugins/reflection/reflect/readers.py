"""Which model, if any, each session is waiting for."""

import time
from functools import cached_property

from rematch_core.api import CLASSIFIER, DAY, MODEL_EDITOR, App, Models, Route, Session
from rematch_plugins.reflection.lessons.records import Lesson, Source, Telling
from rematch_plugins.reflection.reflect.progress import Attempts


class Readers:
    def __init__(self, app: App, *, agreed_tokens: int = 0) -> None:
        self.models = Models(app, agreed_tokens=agreed_tokens)
        self.attempts = Attempts(app)
        self.missing = []
        if not app.plugins.providers(CLASSIFIER):
            self.missing.append(CLASSIFIER.name)
        if not app.plugins.providers(MODEL_EDITOR):
            self.missing.append(MODEL_EDITOR.name)
        self._app = app
        self._sessions: dict[str, Session | None] = {}

    def route(self, session: Session) -> Route | None:
        return None if self.missing else self.models.route(session)

    def has_runner(self, session: Session) -> bool:
        """As last found. Unlike `route`, it starts no host."""
        stored = None if self.missing else self.models.routes.of(session)
        return stored is not None and self.models.routes.obstacle(stored) is None

    def route_of(self, key: str) -> Route | None:
        session = self._session(key)
        return self.route(session) if session else None

    def is_live(self, key: str) -> bool:
        """Whether the user is still at this work, so that it may use all of the daily cap."""
        session = self._session(key)
        return session is not None and session.live and time.time() - session.last < DAY

    def may_send(self, key: str, route: Route) -> bool:
        """Whether the session's words, or a gist of them, may go to `route`."""
        session = self._session(key)
        return session is not None and self.models.may_send(session, route)

    def may_copy(self, source: str, target: str) -> bool:
        """Whether a gist from one session may be filed under another, whose model then sees it.

        It starts no host.
        """
        sessions = self._session(source), self._session(target)
        theirs, ours = (session and self.models.routes.of(session) for session in sessions)
        if ours is None:
            return True
        return theirs is not None and (theirs == ours or bool(self.models.policy.runner))

    def sendable(self, lesson: Lesson, route: Route) -> list[Telling]:
        return [told for told in lesson.tellings if self.may_send(told.session, route)]

    def gist(self, lesson: Lesson, route: Route) -> str:
        """What `route` may be told of a lesson that someone has understood. Empty for any other."""
        unsure = (Source.WORDS, Source.ERROR)
        tellings = [told for told in self.sendable(lesson, route) if told.source not in unsure]
        return Lesson(lesson.id, tellings).gist if tellings else ""

    def gave_up(self, session: Session, route: Route) -> bool:
        return self._exhausted.get(session.key) == str(route)

    def will_read(self, session: Session) -> bool:
        route = self.route(session)
        return route is not None and not self.gave_up(session, route)

    def _session(self, key: str) -> Session | None:
        if key not in self._sessions:
            self._sessions[key] = self._app.sessions.get(key)
        return self._sessions[key]

    @cached_property
    def _exhausted(self) -> dict[str, str]:
        return self.attempts.exhausted()
