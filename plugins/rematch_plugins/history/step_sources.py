"""Finding the history files that have something new, and remembering how far each was read."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from rematch_core.api import App, History, Run, Schema, history_files
from rematch_plugins.history.read import Job, Outcome

SCHEMA = Schema(
    "import",
    [
        [
            "CREATE TABLE sources (path BLOB PRIMARY KEY, harness TEXT, stamp TEXT, saved TEXT, session TEXT)",
            "CREATE TABLE unindexed (session TEXT PRIMARY KEY)",
        ]
    ],
)


class Sources:
    def __init__(self, app: App, histories: Mapping[str, History]) -> None:
        app.store.ensure(SCHEMA)
        self._app = app
        self._histories = histories
        # Part of every stamp, so that what was excluded is read once it no longer is.
        self._exclusions = hashlib.sha256(ascii(app.policy.excluded_folders()).encode()).hexdigest()[:8]

    def jobs(self, run: Run) -> list[Job]:
        """Largest first, so that the processes finish together."""
        jobs = [job for path in dict.fromkeys(self._candidates(run)) if (job := self._job(path))]
        for job in jobs if not run.history else ():
            job.only = [session.key.partition("/")[2] for session in run.live]
        return sorted(jobs, key=lambda job: -job.size)

    def save(self, outcome: Outcome) -> None:
        job, keys = outcome.job, list(outcome.sessions)
        before = self._app.store.value("SELECT session FROM sources WHERE path = ?", os.fsencode(job.path))
        self._app.store.put(
            "sources",
            path=os.fsencode(job.path),
            harness=job.harness,
            stamp=outcome.stamp + self._exclusions,
            saved=json.dumps(job.saved),
            session=keys[0] if len(keys) == 1 else "" if keys else before,
        )

    def _candidates(self, run: Run) -> Iterator[Path]:
        for session in run.live:
            if session.transcript and session.harness in self._histories and not run.history:
                transcript = Path(session.transcript).resolve()
                yield from (transcript, *self._histories[session.harness].companions(transcript))
        for path in run.paths:
            yield from history_files(path, self._histories.values())
        if run.history and not run.paths:
            settings = self._app.policy.model_dump() | run.options
            for name, history in self._histories.items():
                with self._app.warning_on_failure(f"Could not find the history of {name}"):
                    yield from [file for place in history.locate(settings) for file in history_files(place, [history])]

    def _job(self, path: Path) -> Job | None:
        row = self._app.store.execute("SELECT * FROM sources WHERE path = ?", os.fsencode(path)).fetchone()
        try:
            size = path.stat().st_size
        except FileNotFoundError:
            return None
        if row is None:
            return Job(path, size) if size else None
        history = self._histories.get(row["harness"])
        if history is None or history.stamp(path) + self._exclusions == row["stamp"]:
            return None
        return Job(path, size, row["harness"], json.loads(row["saved"]))
