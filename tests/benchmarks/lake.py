"""The lake, timed inside the process, at the design's size and at 100 times it; and
`report` on a large root.
"""

import contextlib
import io
import random
import time

from benchmarks.commands import add_sessions
from benchmarks.measure import WORDS, fill_library, median_seconds, report, scratch
from rematch_core.api import DAY, Ballot, Redirect, Run, append, run_phases
from rematch_plugins.reports.report.command import report as report_command
from rematch_plugins.sharing.lake import commands
from support.records import typed

ROWS = 1178
SESSIONS = 326
ENTRIES = 43
#: Half of the best known elsewhere, in seconds.
TARGETS = {"export": 1.45, "index": 0.4, "report": 0.0285}


def add_corrections(sandbox, chance):
    """One session in three has one, and many are alike. The sessions are spread over a year."""
    with sandbox.app() as app, app.store.transaction():
        for number, session in enumerate(app.sessions.recent()):
            if number % 3 == 0:
                words = [
                    f"{chance.choice(WORDS)}{chance.randrange(30)}"
                    for _ in range(chance.choice([2, 9, 15]))
                ]
                said = typed(f"no, {' '.join(words)}", id=f"said-{number}", at=session.last)
                append(app.traces.part(session.key), [said])
                app.redirects.save(Redirect(said.id, session.key, session.branch, said.at, 0.9))
            app.sessions.mark_done(app.sessions.index(session.key), "flag")
            started = time.time() - chance.random() * 365 * DAY
            app.store.execute(
                "UPDATE sessions SET started = ? WHERE session = ?", started, session.key
            )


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


def measure_report():
    chance = random.Random(1)
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        fill_library(sandbox, repo, 1000, hooks=5)
        add_sessions(sandbox, repo, 5000, chance)
        add_corrections(sandbox, chance)
        sandbox.run("count")
        maintain(sandbox)
        print("5,000 sessions, 1,000 entries")
        for target, *options in [(40,), (40, "--json"), (None, "--html", "report.html")]:
            taken = median_seconds(lambda options=options: sandbox.run("report", *options), 5)
            report(f"  report {' '.join(options)}", taken, target)


def main():
    measure_lake(1)
    measure_lake(100)
    measure_report()
