import json

import pytest

from support.reflection import QUIET, configure, on_endpoint

ROWS = [
    {
        "prev": "Done.",
        "text": "no, I meant the other file",
        "label": "correction",
        "durable": False,
    },
    {"prev": None, "text": QUIET, "label": "correction", "durable": True},
    {"text": "now add a test", "label": "none", "durable": False},
    {"text": "it still crashes", "label": "failure", "id": 4},
]


@pytest.fixture
def labelled(sandbox):
    file = sandbox.folder / "labelled.jsonl"
    file.write_text(
        "".join(json.dumps(row) + "\r\n\r\n" for row in ROWS * 10), encoding="utf-8-sig"
    )
    return file


def test_the_flagger_is_scored_with_no_model(sandbox, labelled):
    result = sandbox.json("eval", labelled)
    assert result["flagger"] == {
        "rows": 40,
        "positives": 20,
        "precision": 1,
        "recall": 0.5,
        "f1": 0.6667,
    }
    assert result["classifier"] is None
    assert sandbox.json("eval", labelled, "--limit", 8)["rows"] == 8


def test_the_classifier_is_scored_without_seeing_the_labels(sandbox, model, labelled):
    reflector = on_endpoint(sandbox, model)
    reflector.corrections = {QUIET: {}, "now add a test": {}}
    result = sandbox.json("eval", labelled)
    assert result["classifier"] == {
        "rows": 40,
        "positives": 20,
        "precision": 0.5,
        "recall": 0.5,
        "f1": 0.5,
    }
    assert result["durable"] == {
        "rows": 30,
        "positives": 10,
        "precision": 0.5,
        "recall": 1,
        "f1": 0.6667,
    }
    assert "correction" not in str(reflector.classified)


def test_rows_that_the_model_did_not_score_are_reported(sandbox, model, labelled):
    on_endpoint(sandbox, model).readings.append("nonsense")
    assert "left 20 rows unscored" in sandbox.run("eval", labelled, status=1).stdout
    configure(sandbox, daily_tokens=0)
    assert "daily cap" in sandbox.run("eval", labelled, status=1).stdout


@pytest.mark.parametrize(
    ("text", "cause"), [("", "no rows"), ("\n{", "line 2"), ('{"text": "a"}', "label")]
)
def test_a_bad_file_is_an_error_that_names_the_place(sandbox, labelled, text, cause):
    labelled.write_text(text)
    assert cause in sandbox.run("eval", labelled, status=1).stderr
