from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import (
    FLAG_THRESHOLD,
    App,
    Asker,
    Json,
    Label,
    Models,
    NotNow,
    Question,
    RematchError,
    Route,
    plural,
    progress_bar,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.reflection.evaluate_labelled import Row, measure, read_rows

_BATCH = 20


def evaluate(
    app: App,
    file: Annotated[Path, Argument(help='JSON lines {"prev", "text", "label"}, and "durable" if it is known.')],
    limit: Annotated[int | None, Option(min=1, help="Score only this many rows, spread over the file.")] = None,
    no_model: Annotated[bool, Option("--no-model", help="Score only the flagger.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score the flagger and the configured classifier on labelled prompts. Model calls count towards the daily cap."""
    rows = read_rows(file)
    if limit and limit < len(rows):
        rows = [rows[number * len(rows) // limit] for number in range(limit)]
    score = app.provide("flagger")
    flags = [score(row.text, row.prev, interrupted=row.interrupted, rejected=row.rejected) for row in rows]
    flagger = measure([(value >= FLAG_THRESHOLD, row.is_correction) for value, row in zip(flags, rows, strict=True)])
    result: Json = {"rows": len(rows), "flagger": flagger, "classifier": None, "durable": None, "problems": []}
    if not no_model:
        result |= _score_classifier(app, rows)
    say_json(result) if as_json else _show(result)
    if result["problems"]:
        raise Exit(1)


def _route(app: App, models: Models) -> Route | None:
    """The runner that the policy names, or else the model of the latest session."""
    return next(filter(None, map(models.route, app.sessions.recent(limit=1))), None) or models.named_route()


def _score_classifier(app: App, rows: Sequence[Row]) -> Json:
    models = Models(app)
    if not (route := _route(app, models)):
        return {}
    classify, labels, problems = app.provide("classifier"), dict[str, Label](), list[str]()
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
        "classifier": measure([(label.kind == "correction", row.is_correction) for label, row in scored]),
        "durable": measure([(label.durable, row.durable) for label, row in scored if row.durable is not None]),
        "problems": problems,
    }


def _show(result: Json) -> None:
    names = {"flagger": "flagger", "classifier": "classifier", "durable": "classifier: durable"}
    table = [
        [name, found["rows"], found["positives"], *(f"{found[key]:.2f}" for key in ("precision", "recall", "f1"))]
        for key, name in names.items()
        if (found := result[key])
    ]
    say_table(["", "rows", "positives", "precision", "recall", "F1"], table)
    say(f"\nThe classifier used {result['model']}." if "model" in result else "\nNo model was used.")
    if result["problems"]:
        unscored = result["rows"] - (result["classifier"] or {"rows": 0})["rows"]
        say(f"It left {plural(unscored, 'row')} unscored:")
        for problem in dict.fromkeys(result["problems"]):
            say(f"  {problem}")
