"""The detached worker: `python -m rematch_core.worker ROOT [refresh [FOLDER]]`.

It exits when nothing more is asked of it.
"""

import os
import sys
import time
from functools import cached_property
from pathlib import Path

from filelock import Timeout

from rematch_core.app import App
from rematch_core.base.root import Root
from rematch_core.phases import ALL_PHASES, Run, run_locked, run_setup
from rematch_core.session.wake import is_requested, take_request, worker_lock
from rematch_core.traces.recent import RecentTraces

#: A session that checks whether the lock is free holds it for a moment.
_LOCK_SECONDS = 0.5
_PASS_SECONDS = 10
_TURN_SECONDS = 0.2


class _WorkerApp(App):
    @cached_property
    def traces(self) -> RecentTraces:
        return RecentTraces(self.root)


def work(root: Root) -> None:
    while is_requested(root):
        run = Run(patience=_PASS_SECONDS)
        try:
            with worker_lock(root).acquire(timeout=_LOCK_SECONDS):
                take_request(root)
                with _WorkerApp(root, root.log) as app:
                    run_locked(app, ALL_PHASES, run)
                    # Also ends a publication that a kill cut short, and takes in newly installed
                    # plugins.
                    app.publish()
        except Timeout:
            return
        if run.unfinished:
            (root.run / "wake").touch()
            # A command that waits for the lock gets its turn now, and starts a worker again when it
            # is done.
            time.sleep(_TURN_SECONDS)


def refresh(root: Root, folder: str = "") -> None:
    """For a session that is starting and has found edits on disk. It does not wait for the lock."""
    with App(root, root.log) as app:
        app.gate.refresh()
        if folder:
            os.chdir(folder)
            run_setup(app)
        app.publish()


def main(path: str, job: str = "work", folder: str = "") -> None:
    root = Root(Path(path))
    try:
        if job == "refresh":
            refresh(root, folder)
        else:
            work(root)
    except Exception as error:
        root.log_crash("worker", error)
        sys.exit(str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
