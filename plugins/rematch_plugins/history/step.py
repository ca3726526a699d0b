"""The import phase."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from rematch_core.api import (
    App,
    Harness,
    History,
    Pauses,
    Run,
    Schema,
    Session,
    history_files,
    load_target,
    summarise,
)
from rematch_plugins.history.batches import in_batches
from rematch_plugins.history.read import READING, Job, Outcome, Setting, divide, join, read_files
from rematch_plugins.kit.pool import mapper

SCHEMA = Schema(
    "import",
    [
        [
            "CREATE TABLE sources (path BLOB PRIMARY KEY, harness TEXT, stamp TEXT, saved TEXT, "
            "session TEXT)",
            "CREATE TABLE unindexed (session TEXT PRIMARY KEY)",
        ]
    ],
)


_READING = f"/{READING}"
_BATCH_BYTES = 4 * 1024 * 1024


class Sources:
    def __init__(self, app: App, histories: Mapping[str, History]) -> None:
        app.store.ensure(SCHEMA)
        self._app = app
        self._histories = histories
        # Part of every stamp, so that what was excluded is read once it no longer is.
        self._exclusions = hashlib.sha256(
            ascii(app.policy.excluded_folders()).encode()
        ).hexdigest()[:8]

    def jobs(self, run: Run) -> list[Job]:
        """Largest first, so that the processes finish together."""
        jobs = [job for path in dict.fromkeys(self._candidates(run)) if (job := self._job(path))]
        if not run.history:
            for job in jobs:
                job.only = [session.key.partition("/")[2] for session in run.live]
        return sorted(jobs, key=lambda job: -job.size)

    def save(self, outcome: Outcome) -> None:
        job = outcome.job
        keys = list(outcome.sessions)
        before = self._app.store.value(
            "SELECT session FROM sources WHERE path = ?", os.fsencode(job.path)
        )
        if len(keys) == 1:
            session = keys[0]
        elif keys:
            session = ""
        else:
            session = before
        self._app.store.put(
            "sources",
            path=os.fsencode(job.path),
            harness=job.harness,
            stamp=outcome.stamp + self._exclusions + _READING,
            saved=json.dumps(job.saved),
            session=session,
        )

    def _candidates(self, run: Run) -> Iterator[Path]:
        for session in run.live:
            if session.transcript and session.harness in self._histories and not run.history:
                transcript = Path(session.transcript).resolve()
                yield from (transcript, *self._histories[session.harness].companions(transcript))
        for path in run.paths:
            yield from history_files(path, self._histories.values())
        if run.history and not run.paths:
            yield from self._outdated()
            settings = self._app.policy.model_dump() | run.options
            for name, history in self._histories.items():
                with self._app.warning_on_failure(f"Could not find the history of {name}"):
                    yield from [
                        file
                        for place in history.locate(settings)
                        for file in history_files(place, [history])
                    ]

    def _outdated(self) -> list[Path]:
        """Also those that were imported by name, from outside a host's folders."""
        rows = self._app.store.execute(
            "SELECT path FROM sources WHERE stamp NOT LIKE ?", f"%{_READING}"
        )
        paths = (Path(os.fsdecode(name)) for (name,) in rows)
        return [path for path in paths if os.path.isfile(path)]

    def _job(self, path: Path) -> Job | None:
        row = self._app.store.execute(
            "SELECT * FROM sources WHERE path = ?", os.fsencode(path)
        ).fetchone()
        try:
            size = path.stat().st_size
        except FileNotFoundError:
            return None
        if row is None:
            if not size:
                return None
            return Job(path, size)
        history = self._histories.get(row["harness"])
        if history is None or history.stamp(path) + self._exclusions + _READING == row["stamp"]:
            return None
        if not row["stamp"].endswith(_READING):
            return Job(path, size, row["harness"])
        return Job(path, size, row["harness"], json.loads(row["saved"]))


def import_sources(app: App, run: Run) -> None:
    harnesses = [app.plugins.get(Harness, run.harness)] if run.harness else app.plugins.all(Harness)
    targets = {harness.name: harness.history for harness in harnesses if harness.history}
    histories: dict[str, History] = {}
    for name, target in targets.items():
        with app.warning_on_failure(f"The history reader of {name} did not load"):
            histories[name] = load_target(target)
    sources = Sources(app, histories)
    before = app.sessions.totals()
    jobs = sources.jobs(run)
    usable = {name: targets[name] for name in histories}
    excluded = app.policy.excluded_folders()
    paused = Pauses(app).marks() if jobs else frozenset[str]()
    setting = Setting(app.root.path, usable, excluded, app.sessions.tombstones, paused)
    size = sum(job.size for job in jobs)
    shares = [share for job in jobs for share in divide(job, histories)]
    batches = in_batches(shares, lambda job: job.size, _BATCH_BYTES)
    with mapper(len(batches), size) as spread:
        with run.progress("Importing", size) as advance:
            outcomes = chain.from_iterable(spread(partial(read_files, setting), batches))
            for outcome in join(jobs, outcomes):
                _store(app, run, sources, outcome)
                advance(outcome.job.size)
        # A session with several files is summarised once, after all of them.
        keys = [key for (key,) in app.store.execute("SELECT session FROM unindexed")]
        for summary in spread(partial(summarise, app.traces), keys):
            _index(app, summary)
    run.tally.update(
        {name: max(0, total - before[name]) for name, total in app.sessions.totals().items()}
    )


def _store(app: App, run: Run, sources: Sources, outcome: Outcome) -> None:
    if outcome.problem:
        app.warn(f"{'Skipped ' if outcome.skipped else ''}{outcome.job.path}: {outcome.problem}")
    run.tally["skipped"] += outcome.skipped
    with app.store.transaction():
        if outcome.stamp:
            sources.save(outcome)
        for key, summary in outcome.sessions.items():
            if summary and summary.size == app.traces.size(key):
                _index(app, summary)
            else:
                app.store.put("unindexed", session=key)


def _index(app: App, summary: Session) -> None:
    with app.store.transaction():
        if summary.size:
            app.sessions.save(summary)
        app.store.execute("DELETE FROM unindexed WHERE session = ?", summary.key)
