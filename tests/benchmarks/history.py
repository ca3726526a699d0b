"""Importing each host's history, beside one bare `json.loads` pass over the same files."""

import os
import time

from benchmarks.corpus import HARNESSES, bare_pass, write_compacted_rollout, write_history
from benchmarks.measure import bytes_in, median_seconds, report, scratch, seconds

SESSIONS = 1000
ROLLOUT_BYTES = 1_000_000_000


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def compare(sandbox, folder, what):
    """The processor time says how many cores the target takes, whatever this machine has."""
    began = time.process_time()
    bare = seconds(lambda: bare_pass(folder))
    bare_work = time.process_time() - began
    began = children_seconds()
    taken = seconds(lambda: sandbox.run("import", "--history", folder))
    work = children_seconds() - began
    size = bytes_in(folder)
    print(f"{what}, {size / 1e6:.0f} MB: {taken:.1f} s", end="; ")
    print(f"json.loads {bare:.1f} s; {bare / taken:.2f} of its speed (target 1.0)")
    print(f"  processor time {work:.1f} s, {work / bare_work:.1f} times that of json.loads")
    print(f"  the root holds {bytes_in(sandbox.root.path) / size:.0%} of that size", flush=True)


def measure(harness):
    with scratch() as sandbox:
        write_history(folder := sandbox.folder / "history", harness, SESSIONS)
        compare(sandbox, folder, f"{harness}, {SESSIONS} sessions")
        report(
            "  unchanged re-import",
            median_seconds(lambda: sandbox.run("import", "--history", folder), 3),
            100,
        )
        print(
            "  first learn --no-model after it: "
            f"{seconds(lambda: sandbox.run('learn', '--no-model', folder)):.1f} s"
        )


def measure_rollout():
    with scratch() as sandbox:
        (folder := sandbox.folder / "history").mkdir()
        write_compacted_rollout(folder / "rollout.jsonl", ROLLOUT_BYTES)
        compare(sandbox, folder, "codex, one session with compactions and images")


def main():
    for harness in HARNESSES:
        measure(harness)
    measure_rollout()
