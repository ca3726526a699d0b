"""Importing real transcripts, repeated under new ids, beside one bare `json.loads` pass over the same files."""

import json
import re
import uuid
from contextlib import suppress

from benchmarks.measuring import median_seconds, report, scratch, seconds
from support.places import SHARED

UUID = re.compile(rb"([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)[0-9a-f]{6}")
COPIES = {"claude-code": 100, "codex": 120, "pi": 200}


def bare_pass(files):
    for path in files:
        with path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    json.loads(line)


def measure(harness, copies):
    with scratch() as sandbox:
        (folder := sandbox.folder / "history").mkdir()
        for source in (SHARED / "histories" / harness).glob("*.jsonl"):
            for copy in range(copies):
                data = UUID.sub(rb"\g<1>%06x" % copy, source.read_bytes())
                (folder / f"{uuid.uuid4()}.jsonl").write_bytes(data)
        files = list(folder.iterdir())
        size = sum(path.stat().st_size for path in files)
        bare, taken = seconds(lambda: bare_pass(files)), seconds(lambda: sandbox.run("import", "--history", folder))
        print(f"{harness}, {len(files)} files, {size / 1e6:.0f} MB: {taken:.1f} s; json.loads {bare:.1f} s", end="; ")
        print(f"{bare / taken:.2f} of its speed (target 0.5)")
        report("  unchanged re-import", median_seconds(lambda: sandbox.run("import", "--history", folder), 3), 100)
        print(f"  first learn --no-model after it: {seconds(lambda: sandbox.run('learn', '--no-model', folder)):.1f} s")


def main():
    if not SHARED.is_dir():
        print("skipped: the data folder ../shared is not here")
        return
    for harness, copies in COPIES.items():
        measure(harness, copies)
