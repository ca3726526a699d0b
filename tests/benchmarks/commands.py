"""Whole commands, on a small root and on one with 5,000 sessions and 1,000 entries."""

import random
import time

from benchmarks.measuring import fill_library, median_seconds, report, scratch, seconds
from rematch_core.api import End, Scrubber, Start, append, find_project
from support.records import ran, typed

SIZES = ((10, 10), (5000, 1000))


def add_sessions(sandbox, repo, count, chance):
    """Sessions of 40 calls, each offered the repository's entries."""
    project = find_project(str(repo))
    with sandbox.app() as app, app.store.transaction():
        offered = {state.id: "revision" for state in app.library.entries(project.branch)}
        for _ in range(count):
            name = f"{chance.getrandbits(64):x}"
            commands = [chance.choice(["make test", "git status", "cd web && ls | head", "cat a"]) for _ in range(40)]
            calls = [record for number, command in enumerate(commands) for record in ran(f"{command} {name}{number}")]
            records = [
                Start(cwd=str(repo), branch=project.branch, offered=offered),
                typed("go", id=name),
                *calls,
                End(),
            ]
            for record in records:
                record.at = time.time()
            append(app.traces.part(f"test/{name}"), map(Scrubber(project).clean, records))
            app.sessions.index(f"test/{name}")


def measure(sessions, entries):
    chance = random.Random(1)
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        fill_library(sandbox, repo, entries, hooks=5)
        add_sessions(sandbox, repo, sessions, chance)
        print(
            f"{sessions} sessions, {entries} entries; counting them all: {seconds(lambda: sandbox.run('count')):.1f} s"
        )
        for target, *command in [
            (16, "--help"),
            (40, "status"),
            (40, "library", "ls"),
            (40, "library", "show", "entry-5"),
        ]:
            report(f"  {' '.join(command)}", median_seconds(lambda command=command: sandbox.run(*command), 5), target)
        add_sessions(sandbox, repo, 1, chance)
        report("  count, with one new session", seconds(lambda: sandbox.run("count")))


def main():
    for sessions, entries in SIZES:
        measure(sessions, entries)
