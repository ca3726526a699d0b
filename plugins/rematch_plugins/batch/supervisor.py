"""Stopping a run, and leaving no process or folder of it behind however it ends."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rematch_core.api import App, RematchError, Root, kill_marked, start_module
from rematch_plugins.batch.checkouts import remove_tree
from rematch_plugins.batch.markers import marked_runs, marker
from rematch_plugins.batch.tables import is_used

#: Everything that a run starts inherits it, with the run's id.
_MARK = "REMATCH_RUN"
_POLL_SECONDS = 0.1


class Stopped(RematchError):
    def __init__(self, state: str, reason: str) -> None:
        super().__init__(reason)
        self.state = state


class Supervisor:
    """Shared by a run's threads."""

    def __init__(self, run: str, scratch: Path, max_tokens: int) -> None:
        self.run = run
        self.scratch = scratch
        self.tokens = 0
        self._max_tokens = max_tokens
        self._stopped: Stopped | None = None
        self._lock = threading.Lock()

    def stop(self, state: str, reason: str) -> None:
        self._stopped = self._stopped or Stopped(state, reason)

    def check(self) -> None:
        """What was under way at a stop has been killed, so its result means nothing."""
        if self._stopped:
            raise self._stopped

    def spend(self, tokens: int) -> None:
        with self._lock:
            self.tokens += tokens

    def check_tokens(self) -> None:
        """Called before more is spent, so that work which is paid for still gets its verdict."""
        self.check()
        if self.tokens >= self._max_tokens:
            raise Stopped(
                "capped", f"The run reached its cap of {self._max_tokens:,} tokens (--max-tokens)."
            )

    def watch(self, root: Root, minutes: float, over: threading.Event) -> None:
        deadline = time.monotonic() + minutes * 60
        while not over.wait(_POLL_SECONDS):
            if marker(root, self.run, "cancel").exists():
                self.stop("cancelled", "The run was cancelled.")
            elif time.monotonic() > deadline:
                self.stop(
                    "capped", f"The run reached its cap of {minutes:g} minutes (--max-minutes)."
                )
            if self._stopped:
                kill_marked(_MARK, self.run)


@contextmanager
def supervised(app: App, minutes: float, max_tokens: int) -> Iterator[Supervisor]:
    run = os.urandom(4).hex()
    over = threading.Event()
    supervisor = Supervisor(
        run, Path(tempfile.gettempdir()).resolve() / f"rematch-run-{run}", max_tokens
    )
    watcher = threading.Thread(target=supervisor.watch, args=(app.root, minutes, over), daemon=True)
    # The janitor waits for its input to close, which also happens if this process is killed
    # outright.
    with run_lock(app.root, run), start_detached("janitor", app.root, run) as janitor:
        try:
            marker(app.root, run, "scratch").write_bytes(os.fsencode(supervisor.scratch.parent))
            supervisor.scratch.mkdir(mode=0o700)
            os.environ[_MARK] = run
            watcher.start()
            yield supervisor
        finally:
            over.set()
            os.environ.pop(_MARK, None)
            _clean_up(app, run)
            janitor.kill()
    _remove_lock(app.root, run)


def start_detached(module: str, root: Root, *arguments: str) -> "subprocess.Popen[bytes]":
    return start_module(f"{__package__}.{module}", root, *arguments, streams=subprocess.PIPE)


def run_lock(root: Root, run: str) -> FileLock:
    """Held for as long as the run's process lives."""
    return FileLock(marker(root, run, "lock"))


def sweep(app: App) -> None:
    """Clear up after the runs whose process has died."""
    for run in marked_runs(app.root):
        sweep_run(app, run, 0)


def sweep_run(app: App, run: str, patience: float) -> bool:
    """False if the run is still going after `patience` seconds."""
    try:
        with run_lock(app.root, run).acquire(timeout=patience):
            _clean_up(app, run)
    except Timeout:
        return False
    _remove_lock(app.root, run)
    return True


def _clean_up(app: App, run: str) -> None:
    # Twice, for what was being started during the first.
    for _ in range(2):
        kill_marked(_MARK, run)
    query = "UPDATE batch_runs SET state = 'killed', ended = ? WHERE id = ? AND state = 'running'"
    if is_used(app):
        app.store.execute(query, time.time(), run)
    marker(app.root, run, "cancel").unlink(missing_ok=True)
    if (note := marker(app.root, run, "scratch")).exists():
        scratch = Path(os.fsdecode(note.read_bytes()), f"rematch-run-{run}")
        remove_tree(scratch)
        if not scratch.exists():
            note.unlink()


def _remove_lock(root: Root, run: str) -> None:
    with suppress(OSError):
        marker(root, run, "lock").unlink()
