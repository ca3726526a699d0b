"""Making one pass's model calls: a few at once, with failures noted, and giving way to
live sessions.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from rematch_core.api import (
    App,
    Asker,
    NotNow,
    Outage,
    RematchError,
    Route,
    Run,
    give_way,
    stop_programs,
)
from rematch_plugins.reflection.reflect.readers import Readers

W = TypeVar("W")
T = TypeVar("T")

#: Keys in `Run.options`: try what has failed again at once; the tokens that the user agreed to
#: spend.
RETRY = "retry"
AGREED = "agreed_tokens"
#: When the user asks for the calls, this many failures show that the model is still down.
_INSISTENT_FAILURES = 3


@dataclass(frozen=True)
class Job(Generic[W, T]):
    work: W
    #: The sessions or lessons whose attempt it is, each with a session that it quotes.
    subjects: Mapping[str, str]
    #: It may run in another thread, so it must not touch the store.
    call: Callable[[Asker], T]


class Calls:
    def __init__(self, app: App, run: Run) -> None:
        self.readers = Readers(app, agreed_tokens=run.options.get(AGREED, 0))
        #: Why a route takes no more calls in this pass, for urgent work and for the rest.
        self.closed: dict[tuple[Route, bool], str] = {}
        self._app = app
        self._run = run
        self._insistent = bool(run.sessions or run.options.get(RETRY))
        self._failed: set[str] = set()
        self._began = 0.0
        self._paused = False

    def is_due(self, subject: str, route: Route) -> bool:
        if subject in self._failed:
            return False
        return self._insistent or self.readers.attempts.is_due(subject, route)

    def gives_way(self) -> bool:
        if self._run.sessions:
            return False
        self._began = self._began or time.monotonic()
        return give_way(self._app, self._run, self._began)

    def pause(self) -> None:
        """Start no more calls for history until `resume`.

        Those under way are paid for, so they still come back.
        """
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    def make(
        self, route: Route, jobs: Iterable[Job[W, T]], *, urgent: bool, is_retry: bool = False
    ) -> Iterator[tuple[W, T]]:
        """The result of each job that succeeds, in the jobs' order.

        Jobs are built only as they are needed. A retry does not give way, since the next pass
        would begin again with the call before it.
        """
        waiting = iter(jobs)
        while (route, urgent) not in self.closed:
            if not (urgent or is_retry) and (self._paused or self.gives_way()):
                return
            asker = Asker(self.readers.models, route, urgent, self._tries_a_resting_model())
            # Only `learn` is in a hurry. The worker gives way sooner with one call under way.
            at_once = asker.limits.calls_at_once if self._run.history else 1
            wave = list(islice(waiting, at_once))
            if not wave:
                return
            for job, result in zip(wave, _at_once(asker, wave), strict=True):
                if isinstance(result, Exception):
                    self._note_failure(job.subjects, route, result, urgent=urgent)
                else:
                    yield job.work, result
                    # An answer that could not be used is a failure, and keeps its count.
                    self.readers.attempts.succeed(job.subjects.keys() - self._failed)
            # A lesson should not wait for the rest of the backlog before it reaches sessions.
            if self._app.journal.changed:
                self._app.publish()

    def _tries_a_resting_model(self) -> bool:
        """A user who has just agreed to a cost may well have just mended the login, too."""
        is_asked_for = self._insistent or AGREED in self._run.options
        return is_asked_for and self._run.tally["model_failures"] < _INSISTENT_FAILURES

    def fail(self, subjects: Mapping[str, str], route: Route, error: str) -> None:
        self.readers.attempts.fail(subjects, route, error)
        self._failed.update(subjects)
        self._run.tally["model_failures"] += 1
        why = self.readers.attempts.last_error()
        self._app.warn(f"A model call failed, and its work stays pending: {why}")

    def _note_failure(
        self, subjects: Mapping[str, str], route: Route, error: Exception, *, urgent: bool
    ) -> None:
        if isinstance(error, NotNow):
            self.closed[route, urgent] = str(error)
            if isinstance(error, Outage):
                self.readers.attempts.fail(subjects, route, str(error), counts=False)
                self.closed[route, urgent] = self.readers.attempts.last_error()
                self._run.tally["model_failures"] += 1
            return
        if not isinstance(error, RematchError | OSError):
            self._app.root.log_crash("A model call", error)
        self.fail(subjects, route, str(error))


def _at_once(asker: Asker, jobs: list[Job[W, T]]) -> Iterator[T | Exception]:
    if len(jobs) == 1:
        yield _attempt(asker, jobs[0])
        return
    # Its threads are daemons, so Ctrl-C does not wait for their calls.
    from multiprocessing.pool import ThreadPool

    with ThreadPool(len(jobs)) as pool:
        try:
            yield from pool.imap(partial(_attempt, asker), jobs)
        finally:
            stop_programs()


def _attempt(asker: Asker, job: Job[W, T]) -> T | Exception:
    try:
        return job.call(asker)
    except Exception as error:
        return error
