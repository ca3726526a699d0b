"""The lake, timed inside the process, at the design's size and at 100 times it."""

import contextlib
import io
import random
import time

from benchmarks.commands import add_corrections, add_sessions
from benchmarks.measure import fill_library, median_seconds, report, scratch
from rematch_core.api import Ballot, Run, run_phases
from rematch_plugins.reports.report.command import report as report_command
from rematch_plugins.sharing.lake import commands

ROWS = 1178
SESSIONS = 326
ENTRIES = 43
#: Half of the best known elsewhere, in seconds.
TARGETS = {"export": 1.45, "index": 0.4, "report": 0.0285}


def add_votes(sandbox, rows, chance):
    with sandbox.app() as app, app.store.transaction():
        states = app.library.entries()
        sessions = app.sessions.recent()
        while app.journal.head < rows:
            session = chance.choice(sessions)
            vote = chance.choice(["clean"] * 9 + ["recurrence"])
            ballot = Ballot(session.key, session.thread, vote, session.last)
            app.votes.cast(chance.choice(states).id, ballot, "the mistake happened again")


def maintain(sandbox):
    with sandbox.app() as app:
        run_phases(app, ["maintain"], Run(use_model=False))


def timed(sandbox, command):
    """Wall and CPU seconds, with a new `App`.

    Starting Python and finding the plugins are left out.
    """
    with sandbox.app() as app, contextlib.redirect_stdout(io.StringIO()):
        assert app.plugins.found
        began = time.perf_counter()
        used = time.process_time()
        command(app)
        return time.perf_counter() - began, time.process_time() - used


def measure_lake(scale):
    chance = random.Random(1)
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        fill_library(sandbox, repo, ENTRIES, hooks=5)
        add_sessions(sandbox, repo, SESSIONS * scale, chance)
        add_corrections(sandbox, chance)
        add_votes(sandbox, ROWS * scale, chance)
        maintain(sandbox)
        print(f"{ROWS * scale:,} journal rows, {SESSIONS * scale:,} sessions of 40 calls")
        steps = {
            "export": commands.export,
            "index": commands.index,
            "report": lambda app: report_command(app, lake=True),
            "export, with nothing new": commands.export,
            "index, with nothing new": commands.index,
        }
        for name, command in steps.items():
            wall, cpu = timed(sandbox, command)
            goal = f" (target {TARGETS[name] * scale * 1000:,.0f} ms)" if name in TARGETS else ""
            print(f"  {name}: {wall * 1000:,.0f} ms, {cpu * 1000:,.0f} ms of CPU{goal}", flush=True)
        report(
            "  report --lake, as a whole command",
            median_seconds(lambda: sandbox.run("report", "--lake"), 3),
        )
        size = sum(path.stat().st_size for path in (sandbox.root.path / "lake").rglob("*.gz"))
        print(f"  {size / 1e6:.1f} MB of files")


def main():
    measure_lake(1)
    measure_lake(100)
