"""Importing each host's history, beside one bare `json.loads` pass over the same files."""

from benchmarks.corpus import HARNESSES, bare_pass, write_history
from benchmarks.measure import bytes_in, median_seconds, report, scratch, seconds

SESSIONS = 1000


def measure(harness):
    with scratch() as sandbox:
        write_history(folder := sandbox.folder / "history", harness, SESSIONS)
        bare = median_seconds(lambda: bare_pass(folder), 3)
        taken = seconds(lambda: sandbox.run("import", "--history", folder))
        print(
            f"{harness}, {SESSIONS} sessions, {bytes_in(folder) / 1e6:.0f} MB: {taken:.1f} s",
            end="; ",
        )
        print(f"json.loads {bare:.1f} s; {bare / taken:.2f} of its speed (target 0.5)")
        print(f"  the root holds {bytes_in(sandbox.root.path) / bytes_in(folder):.0%} of that size")
        report(
            "  unchanged re-import",
            median_seconds(lambda: sandbox.run("import", "--history", folder), 3),
            100,
        )
        print(
            "  first learn --no-model after it: "
            f"{seconds(lambda: sandbox.run('learn', '--no-model', folder)):.1f} s"
        )


def main():
    for harness in HARNESSES:
        measure(harness)
