"""The real session histories, and importing in the test's own process."""

import csv

from rematch_core.api import COUNTS, Run, run_phases
from support.places import SHARED

HISTORIES = SHARED / "histories"


def reference_counts():
    table = HISTORIES / "expected.tsv"
    return (
        list(csv.DictReader(table.read_text("utf-8").splitlines(), delimiter="\t"))
        if table.exists()
        else []
    )


def import_history(sandbox, *paths):
    """What `import --history --json` gives. Messages go to `sandbox.warnings`."""
    with sandbox.app() as app:
        run = run_phases(app, ["import"], Run(history=True, paths=paths))
    assert not run.failed, sandbox.warnings
    return {name: run.tally[name] for name in ("sessions", *COUNTS, "skipped")}
