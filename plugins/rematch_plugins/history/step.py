"""The import phase."""

from functools import partial

from rematch_core.api import App, Harness, History, Pauses, Run, Session, load_target, summarise
from rematch_plugins.history.read import Outcome, Setting, read_file
from rematch_plugins.history.read_shares import divide, join
from rematch_plugins.history.step_sources import Sources
from rematch_plugins.kit.pool import mapper


def import_sources(app: App, run: Run) -> None:
    harnesses = [app.plugins.get(Harness, run.harness)] if run.harness else app.plugins.all(Harness)
    targets = {harness.name: harness.history for harness in harnesses if harness.history}
    histories: dict[str, History] = {}
    for name, target in targets.items():
        with app.warning_on_failure(f"The history reader of {name} did not load"):
            histories[name] = load_target(target)
    sources, before = Sources(app, histories), app.sessions.totals()
    jobs = sources.jobs(run)
    usable = {name: targets[name] for name in histories}
    excluded = app.policy.excluded_folders()
    paused = Pauses(app).marks() if jobs else frozenset[str]()
    setting = Setting(app.root.path, usable, excluded, app.sessions.tombstones, paused)
    size = sum(job.size for job in jobs)
    shares = [share for job in jobs for share in divide(job, histories)]
    with mapper(len(shares), size) as spread:
        with run.progress("Importing", size) as advance:
            for outcome in join(jobs, spread(partial(read_file, setting), shares)):
                _store(app, run, sources, outcome)
                advance(outcome.job.size)
        # A session with several files is summarised once, after all of them.
        keys = [key for (key,) in app.store.execute("SELECT session FROM unindexed")]
        for summary in spread(partial(summarise, app.traces), keys):
            _index(app, summary)
    run.tally.update({name: max(0, total - before[name]) for name, total in app.sessions.totals().items()})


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
