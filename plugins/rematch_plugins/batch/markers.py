"""The files by which other processes find a run that is under way.

Looking for them loads nothing heavy.
"""

from pathlib import Path
from typing import Literal

from rematch_core.api import Root


def marker(root: Root, run: str, kind: Literal["lock", "scratch", "cancel"]) -> Path:
    return root.run / f"batch-{run}.{kind}"


def marked_runs(root: Root) -> list[str]:
    return [path.stem.removeprefix("batch-") for path in root.run.glob("batch-*.scratch")]
