"""Whole commands, with 1,000 entries and a growing history."""

import random
import statistics
import time

from benchmarks.measure import fill_library, median_seconds, report, scratch, seconds
from rematch_core.api import End, Scrubber, Start, append, find_project
from support.records import ran, typed

SIZES = ((10, 1000), (500, 1000), (5000, 1000))
#: Commands with no target, run once each. `ship`, `profile`, `run` and `split` have benchmarks of
#: their own.
OTHERS = [
    *(
        "learn --no-model",
        "import --history",
        "reflect --no-model",
        "digest",
        "review --json",
        "audit",
        "report",
    ),
    *(
        "library show entry-5",
        "library pin entry-5",
        "library disable entry-6",
        "library undo",
        "trial entry-7",
    ),
    *(
        "lint {folder}",
        "create --from {folder}",
        "library retire brief",
        "builtins ls",
        "harnesses",
        "plugins ls",
    ),
    *(
        "config",
        "off",
        "on",
        "init --dry-run --harness pi",
        "install claude-code",
        "doctor",
        "doctor --repair",
    ),
    *(
        "uninstall claude-code",
        "tasks",
        "runs",
        "lake export",
        "lake index",
        "forget {session} --yes",
    ),
]


def add_sessions(sandbox, repo, count, chance):
    """Sessions of 40 calls, each offered the repository's entries."""
    project = find_project(str(repo))
    with sandbox.app() as app, app.store.transaction():
        offered = {state.id: "revision" for state in app.library.entries(project.branch)}
        for _ in range(count):
            name = f"{chance.getrandbits(64):x}"
            commands = [
                chance.choice(
                    ["make test", "git status", "cd web && ls | head", "npm run lint 2>&1"]
                )
                for _ in range(40)
            ]
            calls = [
                record
                for number, command in enumerate(commands)
                for record in ran(f"{command} {name}{number}")
            ]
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
            f"{sessions} sessions, {entries} entries; "
            f"counting them all: {seconds(lambda: sandbox.run('count')):.1f} s"
        )
        for target, *command in [
            (16, "--help"),
            (40, "status"),
            (40, "library", "ls"),
            (40, "why", "entry-5"),
        ]:
            report(
                f"  {' '.join(command)}",
                median_seconds(lambda command=command: sandbox.run(*command), 5),
                target,
            )
        for name in ("entry-1", "entry-5"):
            print(
                f"  backtest {name}: "
                f"{seconds(lambda name=name: sandbox.run('backtest', name)):.1f} s"
            )
        counting = []
        for _ in range(5):
            add_sessions(sandbox, repo, 1, chance)
            counting.append(seconds(lambda: sandbox.run("count")))
        report("  count, with one new session", statistics.median(counting))
        names = {"folder": sandbox.write_entry("brief", "When replying, be brief.")}
        with sandbox.app() as app:
            names["session"] = app.sessions.recent(limit=1)[0].key
        for command in OTHERS:
            words = [word.format(**names) for word in command.split()]
            print(
                f"  {command}: {seconds(lambda words=words: sandbox.run(*words, cwd=repo)):.2f} s",
                flush=True,
            )


def main():
    for sessions, entries in SIZES:
        measure(sessions, entries)
