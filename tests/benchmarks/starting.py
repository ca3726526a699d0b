"""`doctor`, `doctor --repair` and `review`, on a small root and a large one."""

import random

from benchmarks.commands import add_sessions
from benchmarks.measuring import fill_library, median_seconds, report, scratch, seconds


def measure(sessions, entries):
    with scratch() as sandbox:
        repo = sandbox.repo("shop")
        fill_library(sandbox, repo, entries, hooks=5)
        add_sessions(sandbox, repo, sessions, random.Random(1))
        for command in (["count"], ["install", "claude-code"]):
            sandbox.run(*command)
        print(f"{sessions} sessions, {entries} entries")
        report("  --help", median_seconds(lambda: sandbox.run("--help"), 5), 16)
        for command in (["init", "--dry-run"], ["review", "--json"], ["doctor"], ["doctor", "--repair"]):
            print(f"  {' '.join(command)}: {seconds(lambda command=command: sandbox.run(*command)):.1f} s")


def main():
    measure(10, 20)
    measure(5000, 1000)
