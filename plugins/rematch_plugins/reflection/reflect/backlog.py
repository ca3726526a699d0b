"""The step that takes waiting sessions to a model: live ones first, then history, newest first."""

import time
from collections.abc import Iterator

from rematch_core.api import (
    DAY,
    App,
    Asker,
    NotNow,
    Outage,
    RematchError,
    Route,
    Run,
    Session,
    give_way,
    plural,
)
from rematch_plugins.reflection.reflect.fixes import learn_from_fixes
from rematch_plugins.reflection.reflect.flagging import pending
from rematch_plugins.reflection.reflect.lessons import learn_from_redirects
from rematch_plugins.reflection.reflect.readers import STEP, Readers
from rematch_plugins.reflection.reflect.reading import read_session
from rematch_plugins.reflection.reflect.sitting import Sitting

#: The key in `Run.options` that has failed sessions tried again at once.
RETRY = "retry"


def reflect_with_models(app: App, run: Run) -> None:
    if run.use_model and (app.policy.enabled or run.patience is None):
        Backlog(app, run).work()


class Backlog:
    def __init__(self, app: App, run: Run) -> None:
        self._app = app
        self._run = run
        self._readers = Readers(app)
        self._live = {session.key for session in run.live}
        self._insistent = bool(run.sessions or run.options.get(RETRY))
        #: Why a route takes no more calls in this pass, for urgent sessions and for the others.
        self._closed: dict[tuple[Route, bool], str] = {}
        self._began = 0.0

    def work(self) -> None:
        sessions = sorted(
            pending(self._app, self._run, STEP), key=lambda session: session.key not in self._live
        )
        routed = [
            (session, route) for session in sessions if (route := self._readers.route(session))
        ]
        with self._run.progress("Reflecting", len(routed)) as advance:
            for session, route in routed:
                if self._is_due(session, route) and not self._gives_way(session):
                    self._attempt(session, route)
                if self._run.unfinished:
                    return
                advance(1)
        if routed:
            self._say_what_is_left()

    def _is_urgent(self, session: Session) -> bool:
        return bool(self._run.sessions) or bool(session.live and time.time() - session.last < DAY)

    def _is_due(self, session: Session, route: Route) -> bool:
        # A live session is opened all the same, since it may need no call before it can be counted.
        if (route, self._is_urgent(session)) in self._closed and session.key not in self._live:
            return False
        attempts = self._readers.notebook.attempts(session, route)
        return self._insistent or attempts is None or attempts.due

    def _gives_way(self, session: Session) -> bool:
        if session.key in self._live or self._run.sessions:
            return False
        self._began = self._began or time.monotonic()
        return give_way(self._app, self._run, self._began)

    def _attempt(self, session: Session, route: Route) -> None:
        app = self._app
        notebook = self._readers.notebook
        urgent = self._is_urgent(session)
        # With `--retry`, three failures in a row show that the model is still down.
        insistent = self._insistent and self._run.tally["model_failures"] < 3
        sitting = Sitting(
            app, notebook, Asker(self._readers.models, route, urgent, insistent), session
        )
        try:
            for _ in _reflect(sitting):
                if self._gives_way(session):
                    return
        except Outage as outage:
            notebook.fail(session, route, str(outage), attempts=0)
            self._run.tally["model_failures"] += 1
            self._closed[route, urgent] = notebook.last_error()
        except NotNow as reason:
            self._closed[route, urgent] = str(reason)
        except Exception as error:
            if not isinstance(error, RematchError | OSError):
                app.root.log_crash(f"Reflecting on {session.key}", error)
            notebook.fail(session, route, str(error))
            self._run.tally["model_failures"] += 1
            app.warn(f"{session.key} stays pending: {notebook.last_error()}")
        else:
            with app.store.transaction():
                notebook.succeed(session)
                if app.redirects.situations(session) is not None:
                    app.sessions.mark_done(session, STEP)
            self._run.tally["reflected"] += 1
        # A lesson should not wait for the rest of the backlog before it reaches sessions.
        if app.journal.changed:
            app.publish()

    def _say_what_is_left(self) -> None:
        left = sum(map(self._readers.will_read, pending(self._app, self._run, STEP)))
        if left and (self._closed or self._readers.notebook.last_error()):
            reasons = " ".join(dict.fromkeys(self._closed.values())) or "See `rematch status`."
            note = f"{plural(left, 'session')} still to reflect on. {reasons}"
            self._run.notes.append(note) if self._run.patience is None else self._app.warn(note)


def _reflect(sitting: Sitting) -> Iterator[None]:
    """Yields between calls, with everything so far stored."""
    yield from read_session(sitting)
    yield from learn_from_redirects(sitting)
    yield from learn_from_fixes(sitting)
