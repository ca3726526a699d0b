"""How many labelled tellings are heard in whole histories, and how the flagger scores on them.

Give it a folder that holds one rebuilt history for each repository in ../shared/people,
under the repository's name.
"""

import csv
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from benchmarks.flagger import measures
from rematch_claude_code.history import HISTORY
from rematch_core.api import FLAG_THRESHOLD, Input, Source, exchanges
from rematch_core.traces.typed import heard
from rematch_plugins.reflection.flagger.score import score

TELLINGS = Path(__file__).resolve().parents[3] / "shared" / "people" / "tellings.tsv"
#: These are also kept aside among the single prompts.
KEPT_ASIDE = ("chkit", "terraform-examples")


def told_in(telling, inputs):
    """A rejection's reason and a queued message have ids of their own, and the record's time."""
    at = datetime.fromisoformat(telling["timestamp"]).timestamp()
    return next(
        (r for r in inputs if r.id == telling["record_uuid"] or abs(r.at - at) < 0.002), None
    )


def measure(folder, tellings):
    """The number of tellings heard, and (flagged, is a correction) for each distinct follow-up."""
    found = 0
    outcomes = {}
    for path in sorted(folder.rglob("*.jsonl")):
        records = list(heard(item.record for item in HISTORY.read(Source(path, {}))))
        inputs = [record for record in records if isinstance(record, Input) and record.human]
        told = [(row, record) for row in tellings[path.stem] if (record := told_in(row, inputs))]
        found += len(told)
        corrections = {record.id for row, record in told if row["lesson_id"].startswith("fix-")}
        for exchange in exchanges(records):
            if not exchange.opening:
                typed = exchange.input
                before = {"interrupted": exchange.interrupted, "rejected": typed.how == "rejection"}
                flagged = score(typed.text, exchange.prev, **before) >= FLAG_THRESHOLD
                outcomes.setdefault(
                    typed.text, (flagged, not corrections.isdisjoint([typed.id, *exchange.resends]))
                )
    return found, list(outcomes.values())


def main(histories):
    rows = list(csv.DictReader(TELLINGS.read_text("utf-8").splitlines(), delimiter="\t"))
    by_session = defaultdict(list)
    for row in rows:
        by_session[row["session_id"]].append(row)
    groups = defaultdict(list)
    for person in sorted({row["person"] for row in rows}):
        found, outcomes = measure(histories / person, by_session)
        print(f"{person}: {found} of {sum(row['person'] == person for row in rows)} tellings heard")
        groups["kept aside" if person in KEPT_ASIDE else "tuned on"] += outcomes
    for name, outcomes in groups.items():
        precision, recall, f1 = measures(outcomes)
        corrections = sum(wanted for _, wanted in outcomes)
        print(
            f"{name}: n={len(outcomes)}, {corrections=}, {precision=:.2f}, {recall=:.2f}, {f1=:.2f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
