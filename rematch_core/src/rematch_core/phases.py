"""Running the phases. The worker, `learn` and the single-phase commands all come through here."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from rematch_core.app import App
from rematch_core.base.files import Json
from rematch_core.declarations import Phase, Step, load_target
from rematch_core.session.wake import is_requested, start_worker, take_request, worker_lock
from rematch_core.traces.summary import Session

#: The phases that the worker and `learn` run, in order.
ALL_PHASES: tuple[Phase, ...] = ("import", "reflect", "count", "maintain")
#: A host may write the end of its transcript after its last event.
_SETTLE_SECONDS = 600
_SILENT_SECONDS = 2

#: Opens a bar with a title and a total, and gives the function that advances it.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


def no_progress(title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda amount: None)


@dataclass
class Run:
    """One pass over some phases: what was asked for, and what the steps did."""

    #: Import the hosts' history, or these `paths`. Otherwise only the transcripts of live sessions
    #: are read.
    history: bool = False
    paths: Sequence[Path] = ()
    harness: str | None = None
    #: Reflect on these sessions only.
    sessions: Sequence[str] = ()
    use_model: bool = True
    #: The seconds that a long backlog may take before the pass ends; see `give_way`. None when a
    #: user is waiting.
    patience: float | None = None
    #: A step gave way, and has more to do.
    unfinished: bool = False
    #: Options that one plugin's command passes to its own step or to the adapters.
    options: Json = field(default_factory=dict)
    progress: Progress = no_progress
    #: The sessions that are being traced live, or lately were.
    live: list[Session] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    #: Sentences for the user, from steps.
    notes: list[str] = field(default_factory=list)
    #: The steps that raised.
    failed: list[str] = field(default_factory=list)


@contextmanager
def exclusive(app: App) -> Iterator[None]:
    """Wait for the worker, and keep it out meanwhile."""
    from filelock import Timeout

    lock = worker_lock(app.root)
    try:
        lock.acquire(timeout=_SILENT_SECONDS)
    except Timeout:
        if sys.stderr.isatty():
            app.warn("Waiting for the work that is going on in the background.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
        if is_requested(app.root):
            start_worker(app.root)


def run_phases(app: App, phases: Iterable[Phase], run: Run) -> Run:
    """Run the steps of `phases`, while the worker is kept out."""
    with exclusive(app):
        run_locked(app, phases, run)
    return run


def run_locked(app: App, phases: Iterable[Phase], run: Run) -> None:
    app.gate.refresh()
    run.live = list(index_live_sessions(app))
    for phase in phases:
        run_steps(app, phase, run)
        if phase == "import" and not run.failed and not run.history:
            _release_settled(app, run.live)


def give_way(app: App, run: Run, since: float) -> bool:
    """Whether a step that began a backlog at the monotonic time `since` should leave the rest to
    the next pass.

    A command carries on instead, once it has done the pass that a session asked the worker for.
    """
    if run.patience is not None:
        run.unfinished = is_requested(app.root) or time.monotonic() - since >= run.patience
    elif is_requested(app.root):
        take_request(app.root)
        run_locked(app, ALL_PHASES, Run(patience=0))
    return run.unfinished


def run_setup(app: App) -> None:
    """Steps that put things in place before a first use.

    They are quick, and do not wait for the worker.
    """
    run_steps(app, "setup", Run())


def run_steps(app: App, phase: Phase, run: Run) -> None:
    for step in sorted(app.plugins.all(Step), key=lambda step: step.order):
        if step.phase == phase:
            run.failed.append(step.name)
            with app.warning_on_failure(f"The step {step.name} failed, and its work stays pending"):
                load_target(step.target)(app, run)
                run.failed.pop()
            if app.journal.changed:
                app.publish()


def index_live_sessions(app: App) -> Iterator[Session]:
    """Bring the index up to date with the sessions that are traced live, and yield them."""
    for marker in app.root.queue.glob("*"):
        with (
            app.warning_on_failure(f"Could not read the trace of {marker.name}"),
            suppress(FileNotFoundError),
        ):
            if session := app.sessions.index(marker.name.replace(".", "/")):
                yield session
            elif time.time() - marker.stat().st_mtime > _SETTLE_SECONDS:
                # a full disk can leave an empty file
                app.traces.erase(marker.name.replace(".", "/"))
                marker.unlink()


def _release_settled(app: App, sessions: list[Session]) -> None:
    for session in sessions:
        marker = app.root.marker(session.key)
        with suppress(FileNotFoundError):  # a command takes its own marker away
            if (
                session.finished
                and time.time() - max(session.last, marker.stat().st_mtime) > _SETTLE_SECONDS
            ):
                marker.unlink()
