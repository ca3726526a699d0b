"""A file of labelled prompts, and scores against it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel
from typer import Argument, Exit, Option

from rematch_core.api import (
    CLASSIFIER,
    FLAG_THRESHOLD,
    FLAGGER,
    App,
    Asker,
    Exchange,
    Input,
    Json,
    Label,
    Models,
    NotNow,
    Question,
    RematchError,
    Route,
    parse_object,
    plural,
    progress_bar,
    redact,
    say,
    say_json,
    say_table,
    validate,
)
from rematch_plugins.kit.options import AsJson

_BATCH = 20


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
        typed = Input(
            id=record, text=redact(self.text), how="rejection" if self.rejected else "typed"
        )
        return Exchange(typed, False, redact(self.prev), self.interrupted or self.rejected, [])


def read_rows(file: Path) -> list[Row]:
    if not file.is_file():
        raise RematchError(f"{file} is not a file.")
    lines = [
        (f"{file}, line {number}", line)
        for number, line in enumerate(file.read_bytes().splitlines(), 1)
    ]
    rows = [
        validate(Row, _present(parse_object(line, place)), place)
        for place, line in lines
        if line.strip()
    ]
    if not rows:
        raise RematchError(
            f'{file} has no rows. Each line is like {{"prev": "", "text": "", "label": "none"}}.'
        )
    return rows


def _present(row: Json) -> Json:
    return {key: value for key, value in row.items() if value is not None}


def measure(outcomes: Sequence[tuple[bool, bool]]) -> Json | None:
    """Each outcome is what was said, and what the label says."""
    if not outcomes:
        return None
    hits = sum(said and wanted for said, wanted in outcomes)
    said, wanted = (sum(column) for column in zip(*outcomes, strict=True))
    scores = {
        "precision": hits / (said or 1),
        "recall": hits / (wanted or 1),
        "f1": 2 * hits / (said + wanted or 1),
    }
    return {"rows": len(outcomes), "positives": wanted} | {
        name: round(value, 4) for name, value in scores.items()
    }


def evaluate(
    app: App,
    file: Annotated[
        Path, Argument(help='JSON lines {"prev", "text", "label"}, and "durable" if it is known.')
    ],
    limit: Annotated[
        int | None, Option(min=1, help="Score only this many rows, spread over the file.")
    ] = None,
    no_model: Annotated[bool, Option("--no-model", help="Score only the flagger.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score the flagger and the configured classifier on labelled prompts.

    Model calls count towards the daily cap.
    """
    rows = read_rows(file)
    if limit and limit < len(rows):
        rows = [rows[number * len(rows) // limit] for number in range(limit)]
    score = app.provide(FLAGGER)
    flags = [
        score(row.text, row.prev, interrupted=row.interrupted, rejected=row.rejected)
        for row in rows
    ]
    flagger = measure(
        [
            (value >= FLAG_THRESHOLD, row.is_correction)
            for value, row in zip(flags, rows, strict=True)
        ]
    )
    result: Json = {
        "rows": len(rows),
        "flagger": flagger,
        "classifier": None,
        "durable": None,
        "problems": [],
    }
    if not no_model:
        result |= _score_classifier(app, rows)
    if as_json:
        say_json(result)
    else:
        _show(result)
    if result["problems"]:
        raise Exit(1)


def _route(app: App, models: Models) -> Route | None:
    """The runner that the policy names, or else the model of the latest session."""
    return (
        next(filter(None, map(models.route, app.sessions.recent(limit=1))), None)
        or models.named_route()
    )


def _score_classifier(app: App, rows: Sequence[Row]) -> Json:
    models = Models(app)
    if not (route := _route(app, models)):
        return {}
    classify = app.provide(CLASSIFIER)
    labels = dict[str, Label]()
    problems = list[str]()
    follow_ups = [row.exchange(str(number)) for number, row in enumerate(rows)]
    with progress_bar("Classifying", len(rows)) as advance:
        for start in range(0, len(rows), _BATCH):
            asker = Asker(models, route, urgent=True, insistent=not problems)
            try:
                for reading in classify(asker, Question(follow_ups[start : start + _BATCH])):
                    labels |= reading.labels
            except RematchError as error:
                problems.append(str(error))
                if isinstance(error, NotNow):
                    break
            advance(min(_BATCH, len(rows) - start))
    scored = [(label, rows[int(number)]) for number, label in labels.items()]
    return {
        "model": str(route),
        "classifier": measure(
            [(label.kind == "correction", row.is_correction) for label, row in scored]
        ),
        "durable": measure(
            [(label.durable, row.durable) for label, row in scored if row.durable is not None]
        ),
        "problems": problems,
    }


def _show(result: Json) -> None:
    names = {"flagger": "flagger", "classifier": "classifier", "durable": "classifier: durable"}
    table = [
        [
            name,
            found["rows"],
            found["positives"],
            *(f"{found[key]:.2f}" for key in ("precision", "recall", "f1")),
        ]
        for key, name in names.items()
        if (found := result[key])
    ]
    say_table(["", "rows", "positives", "precision", "recall", "F1"], table)
    say(
        f"\nThe classifier used {result['model']}." if "model" in result else "\nNo model was used."
    )
    if result["problems"]:
        unscored = result["rows"] - (result["classifier"] or {"rows": 0})["rows"]
        say(f"It left {plural(unscored, 'row')} unscored:")
        for problem in dict.fromkeys(result["problems"]):
            say(f"  {problem}")
