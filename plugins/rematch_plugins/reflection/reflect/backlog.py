"""The step that takes what waits to a model: live sessions first, then history, newest first."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rematch_core.api import HISTORY_SHARE, App, Route, Run, Session, plural
from rematch_plugins.reflection.lessons.records import Lesson
from rematch_plugins.reflection.reflect.calls import AGREED, Calls
from rematch_plugins.reflection.reflect.evidence import FILED, file_tellings
from rematch_plugins.reflection.reflect.group import Grouper
from rematch_plugins.reflection.reflect.progress import READ, Prompts, pending, pending_and_heard
from rematch_plugins.reflection.reflect.read import Reader
from rematch_plugins.reflection.reflect.write import Writer

#: The key in `Run.options` of a function that is called whenever there may be new lessons to show.
ON_NEWS = "on_news"
#: A running session with no flagged prompt is read once it has been quiet for this long.
_QUIET_SECONDS = 600
#: Reading stops at this share of what is left of the cap, so that what it found can still be
#: written.
_READING_SHARE = 0.4


def reflect_with_models(app: App, run: Run) -> None:
    if run.use_model and (app.policy.enabled or run.patience is None):
        Backlog(app, run).work()


class Backlog:
    def __init__(self, app: App, run: Run) -> None:
        self._app = app
        self._run = run
        self._calls = Calls(app, run)
        self._readers = self._calls.readers
        self._prompts = Prompts(app)
        self._reader = Reader(app, self._calls)
        self._grouper = Grouper(app, self._calls)
        self._writer = Writer(app, self._calls)
        self._attended = run.patience is None
        #: Whether the tellings are under their entries: nothing has been read or grouped since.
        self._filed = False
        self._history_is_read = False

    def work(self) -> None:
        if self._readers.missing:
            return
        self._learn_from_live_sessions()
        if not self._run.sessions:
            self._learn_from_history()
        if self._filed:
            self._run.options[FILED] = self._app.journal.head
        self._writer.drop_needless_attempts()
        if not self._run.unfinished:
            self._say_what_is_left()

    def _learn_from_live_sessions(self) -> None:
        """Each is read alone and is shown the known lessons, so it needs no call for grouping."""
        for route, sessions in self._waiting(urgent=True).items():
            for session in sessions:
                for _ in self._reader.read(route, [session], urgent=True):
                    pass
                self._filed = False
                self._finish({session.key: session}, [session.key])
        self._write(self._is_urgent_lesson, urgent=True)

    def _learn_from_history(self) -> None:
        """What has been found is written before more is read, unless there is room for it all."""
        if self._run.options.get(AGREED):
            self._read_history()
        while not self._calls.gives_way():
            if self._grouper.group(urgent=False, patient=not self._attended):
                self._filed = False
            self._write(lambda lesson: lesson.grouped, urgent=False)
            if self._history_is_read or not self._read_history():
                return

    def _read_history(self) -> bool:
        """Returns whether any call was answered."""
        waiting = self._waiting(urgent=False)
        models = self._readers.models
        floor = models.left(HISTORY_SHARE) * (1 - _READING_SHARE)
        left = {session.key: session for sessions in waiting.values() for session in sessions}
        answered = False
        with self._run.progress("Reading your prompts", len(left)) as advance:
            for route, sessions in waiting.items():
                self._filed = False
                for keys in self._reader.read(route, sessions, urgent=False):
                    answered = True
                    advance(self._finish(left, keys))
                    self._run.options.get(ON_NEWS, lambda: None)()
                    if not self._run.options.get(AGREED) and models.left(HISTORY_SHARE) < floor:
                        self._calls.pause()
            advance(self._finish(left, list(left)))
        self._calls.resume()
        self._history_is_read = not left
        return answered

    def _finish(self, left: dict[str, Session], keys: Iterable[str]) -> int:
        """Take those of `keys` that have been read to the end out of `left`, and count them."""
        finished = [key for key in keys if key in left and self._reader.finish(left[key])]
        for key in finished:
            del left[key]
        self._run.tally["reflected"] += len(finished)
        return len(finished)

    def _write(self, wanted: Callable[[Lesson], bool], *, urgent: bool) -> None:
        if not self._filed:
            file_tellings(self._app)
            self._filed = True
        waiting = self._writer.waiting(wanted)
        with self._run.progress("Writing rules", sum(map(len, waiting.values()))) as advance:
            for (route, branch), lessons in waiting.items():
                for _ in self._writer.write(route, branch, lessons, urgent=urgent):
                    advance(1)

    def _waiting(self, *, urgent: bool) -> dict[Route, Sequence[Session]]:
        found: dict[Route, list[Session]] = defaultdict(list)
        for session in pending_and_heard(self._app, self._run, READ):
            if self._is_urgent(session.key) == urgent and not self._can_wait(session):
                route = self._readers.route(session)
                if route and self._calls.is_due(session.key, route):
                    found[route].append(session)
        return dict(found)

    def _is_urgent(self, key: str) -> bool:
        if self._run.sessions:
            return key in self._run.sessions
        return self._readers.is_live(key)

    def _is_urgent_lesson(self, lesson: Lesson) -> bool:
        return any(self._is_urgent(told.session) for told in lesson.tellings)

    def _can_wait(self, session: Session) -> bool:
        """More prompts are coming, and one call can read them all."""
        if self._attended or session.finished or time.time() - session.last > _QUIET_SECONDS:
            return False
        return not any(prompt.flagged for prompt in self._prompts.unread(session.key))

    def _say_what_is_left(self) -> None:
        closed = self._calls.closed
        if not (closed or self._readers.attempts.last_error()):
            return
        left = sum(map(self._readers.will_read, pending(self._app, self._run, READ)))
        what = f"{plural(left, 'session')} still to read" if left else "Some lessons still wait"
        reasons = " ".join(dict.fromkeys(closed.values())) or "See `rematch status`."
        if self._attended:
            self._run.notes.append(f"{what}. {reasons}")
        else:
            self._app.warn(f"{what}. {reasons}")
