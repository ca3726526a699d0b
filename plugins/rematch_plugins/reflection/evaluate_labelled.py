"""A file of labelled prompts, and scores against it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from rematch_core.api import Exchange, Input, Json, RematchError, parse_object, redact, validate


class Row(BaseModel):
    text: str
    label: Literal["correction", "failure", "none"]
    prev: str = ""
    durable: bool | None = None
    interrupted: bool = False
    rejected: bool = False

    @property
    def is_correction(self) -> bool:
        return self.label == "correction"

    def exchange(self, record: str) -> Exchange:
        """As a trace would hold it: redacted before anything can cut a secret in two."""
        typed = Input(id=record, text=redact(self.text), how="rejection" if self.rejected else "typed")
        return Exchange(typed, False, redact(self.prev), self.interrupted or self.rejected, [])


def read_rows(file: Path) -> list[Row]:
    if not file.is_file():
        raise RematchError(f"{file} is not a file.")
    lines = [(f"{file}, line {number}", line) for number, line in enumerate(file.read_bytes().splitlines(), 1)]
    rows = [validate(Row, _present(parse_object(line, place)), place) for place, line in lines if line.strip()]
    if not rows:
        raise RematchError(f'{file} has no rows. Each line is like {{"prev": "", "text": "", "label": "none"}}.')
    return rows


def _present(row: Json) -> Json:
    return {key: value for key, value in row.items() if value is not None}


def measure(outcomes: Sequence[tuple[bool, bool]]) -> Json | None:
    """Each outcome is what was said, and what the label says."""
    if not outcomes:
        return None
    hits = sum(said and wanted for said, wanted in outcomes)
    said, wanted = (sum(column) for column in zip(*outcomes, strict=True))
    scores = {"precision": hits / (said or 1), "recall": hits / (wanted or 1), "f1": 2 * hits / (said + wanted or 1)}
    return {"rows": len(outcomes), "positives": wanted} | {name: round(value, 4) for name, value in scores.items()}
