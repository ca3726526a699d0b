"""Where rematch keeps its state."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

LOG_LIMIT = 1_000_000


class Root:
    """The folder that holds all of rematch's state, and the paths within it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy = path / "policy.json"
        self.database = path / "journal.db"
        self.library = path / "library"
        self.traces = path / "traces"
        #: Derived from the journal, for sessions to read without a database.
        self.snapshot = path / "snapshot.json"
        self.offered = path / "offered"
        self.prepared = path / "prepared"
        #: One empty file for each digest item that the user has been shown.
        self.seen = path / "seen"
        #: One empty file for each live session that the worker has yet to finish with.
        self.queue = path / "queue"
        #: What is known of the times with rematch off, so that no import reads them. It holds no
        #: text.
        self.unrecorded = path / "unrecorded"
        #: While rematch is off: what the hosts' histories held when it went off.
        self.pause = self.unrecorded / "pause.json"
        self.run = path / "run"
        self.log_file = path / "rematch.log"

    @classmethod
    def from_environment(cls) -> Self:
        return cls(Path(os.environ.get("REMATCH_HOME") or "~/.rematch").expanduser().resolve())

    def create(self) -> None:
        if not self.run.is_dir():
            self.path.mkdir(parents=True, exist_ok=True)
            self.path.chmod(0o700)
            self.run.mkdir(exist_ok=True)

    def harness(self, name: str) -> Path:
        """The folder that an adapter may fill as it likes."""
        return self.path / "harnesses" / name

    def marker(self, session: str) -> Path:
        """A session's file in the queue."""
        return self.queue / session.replace("/", ".")

    def log(self, message: str) -> None:
        """Note a problem where no user is watching.

        Never raises, and keeps at most two files of `LOG_LIMIT`.
        """
        with suppress(OSError):
            with self.log_file.open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{time.strftime('%Y-%m-%dT%H:%M:%S')} {message}\n")
                full = log.tell() > LOG_LIMIT
            if full:
                self.log_file.replace(self.log_file.with_suffix(".log.1"))

    def log_crash(self, what: str, error: BaseException) -> None:
        import traceback

        from rematch_core.base.redact import redact

        frames = "".join(traceback.format_tb(error.__traceback__))
        self.log(f"{what}: {type(error).__name__}: {redact(str(error))[:300]}\n{frames}")
