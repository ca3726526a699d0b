"""A heavy user's history: 5,000 sessions in 5 GB, with one 2 GB file and one 100 MB line.

It needs 8 GB of disk.
"""

import subprocess
import sys
import time

from benchmarks.corpus import HARNESSES, write_history, write_long_session
from benchmarks.measure import bytes_in, median_seconds, report, scratch
from support.claude_files import Transcript

#: Prints the peak memory of the largest process, in KB on Linux. A process of its own, since a fork
#: inherits the peak.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def timed(sandbox, what, size, *arguments):
    command = [
        sys.executable,
        "-I",
        "-S",
        "-c",
        _PEAK,
        sandbox.python,
        "-I",
        "-m",
        "rematch_core",
        *arguments,
    ]
    began = time.perf_counter()
    peak = int(subprocess.run(command, env=sandbox.env, check=True, stdout=subprocess.PIPE).stdout)
    taken = time.perf_counter() - began
    print(
        f"{what}: {taken:.1f} s, {size / taken / 1e6:.0f} MB/s, "
        f"largest process {peak / 1000:.0f} MB",
        flush=True,
    )
    return taken


def write_long_line(folder, cwd, size):
    """With one emoji, which makes Python's copy of a text four times its size."""
    path = Transcript(cwd).prompt("go").shell("cat log", "<text>").save(folder)
    path.write_bytes(
        path.read_bytes().replace(b"<text>", "🙂".encode() + b"some output\\n" * (size // 13))
    )


def measure(share):
    with scratch() as sandbox:
        folder = sandbox.folder / "history"
        for harness in HARNESSES:
            write_history(folder / harness, harness, int(1000 * share))
        write_long_session(folder / "long.jsonl", int(2.46e9 * share))
        write_long_line(folder, sandbox.home, int(1e8 * share))
        size = bytes_in(folder)
        importing = timed(
            sandbox,
            f"{5000 * share:.0f} sessions in {size / 1e9:.2f} GB",
            size,
            "import",
            "--history",
            folder,
        )
        report(
            "  unchanged re-import",
            median_seconds(lambda: sandbox.run("import", "--history", folder), 3),
            100,
        )
        rest = timed(sandbox, "  learn --no-model after it", size, "learn", "--no-model", folder)
        goal = " (target 30 s, and 300 MB a process)" if share == 1 else ""
        print(f"  both, as a first learn --no-model: {importing + rest:.1f} s{goal}")


def main():
    for share in (0.01, 0.1, 1):
        measure(share)
