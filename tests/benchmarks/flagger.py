"""Quality and speed of the flagger on real prompts.

`--tuning-only` leaves the kept-aside repositories unscored.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rematch_plugins.reflection.flagger.score import THRESHOLD, _cues, score

DATA = Path(__file__).resolve().parents[3] / "shared" / "corrections" / "dev.jsonl"
COLD_START = """
import time
start = time.perf_counter()
from rematch_plugins.reflection.flagger.score import score
score({!a}, "I changed the port.")
print(time.perf_counter() - start)
"""


def split(rows):
    """Keep aside every third repository, in alphabetical order."""
    aside = sorted({row["source"] for row in rows}, key=str.lower)[2::3]
    return [row for row in rows if row["source"] not in aside], [
        row for row in rows if row["source"] in aside
    ]


def measures(outcomes):
    hits = sum(flagged and wanted for flagged, wanted in outcomes)
    flagged, wanted = map(sum, zip(*outcomes, strict=True))
    return hits / max(flagged, 1), hits / max(wanted, 1), 2 * hits / max(flagged + wanted, 1)


def report_quality(name, rows):
    outcomes = [
        (score(row["text"], row["prev"]) >= THRESHOLD, row["label"] == "correction") for row in rows
    ]
    precision, recall, f1 = measures(outcomes)
    rng = random.Random(0)
    cuts = statistics.quantiles(
        (measures(rng.choices(outcomes, k=len(rows)))[2] for _ in range(2000)), n=40
    )
    print(
        f"{name}: n={len(rows)}, corrections={sum(wanted for _, wanted in outcomes)}, "
        f"precision {precision:.2f}, "
        f"recall {recall:.2f}, F1 {f1:.2f} (95% bootstrap {cuts[0]:.2f} to {cuts[-1]:.2f})"
    )


def milliseconds(text, prev=""):
    _cues.cache_clear()  # a repeat would only time the cache
    start = time.perf_counter()
    score(text, prev)
    return (time.perf_counter() - start) * 1000


def report_speed(rows):
    times = [
        statistics.median(milliseconds(row["text"], row["prev"]) for _ in range(5)) for row in rows
    ]
    print(
        f"per prompt: median {statistics.median(times):.2f} ms, "
        f"p99 {statistics.quantiles(times, n=100)[-1]:.2f} ms"
    )
    huge = (
        piece * (10_000_000 // len(piece))
        for piece in ("why you not ", "a", " ", '"', "“", "\n", "不", "a:")
    )
    print(
        f"10 MB prompt, slowest of 8 shapes: {max(milliseconds(text, text) for text in huge):.1f} "
        "ms"
    )
    for name, text in (
        ("English", "why did you change the port?"),
        ("all Latin-script languages", "hmm"),
    ):
        command = [sys.executable, "-c", COLD_START.format(text)]
        seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(9))
        print(f"import and first prompt, {name}: {seconds * 1000:.1f} ms")


def main(tuning_only=False):
    if not DATA.exists():
        print("flagging: skipped, ../shared/corrections/dev.jsonl is absent")
        return
    rows = [json.loads(line) for line in DATA.read_bytes().splitlines()]
    tuning, aside = split(rows)
    report_quality("tuned on", tuning)
    if not tuning_only:
        report_quality("kept aside", aside)
    report_speed(rows)


if __name__ == "__main__":
    main(tuning_only="--tuning-only" in sys.argv)
