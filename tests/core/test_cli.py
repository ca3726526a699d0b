"""The command line's own parsing gives what typer's gives."""

from pathlib import Path
from typing import Annotated

import pytest
from typer import Option
from typer.core import TyperCommand

from rematch_core import cli
from rematch_core.api import Command


def sample(
    name: str,
    branch: str | None = None,
    as_json: Annotated[bool, Option("--json")] = False,
    quotes: bool = True,
    folder: Path | None = None,
    tag: list[str] | None = None,
):
    return locals()


@pytest.fixture
def run(monkeypatch, capsys):
    seen = []

    def record(**options):
        seen.append(options)

    record.__wrapped__ = sample
    record.__annotations__ = sample.__annotations__
    monkeypatch.setattr(cli, "load_target", lambda target: record)

    def run(line):
        seen.clear()
        with pytest.raises(SystemExit) as stop:
            cli._build(None, Command("sample", "a:b")).main(line.split(), "sample")
        return stop.value.code, list(seen), capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "line",
    [
        "",
        "a",
        "a b",
        "a --json",
        "--no-quotes a",
        "a --branch=b",
        "a --branch",
        "a --folder x",
        "a --tag x --tag y",
        "-- --json",
        "a --jsno",
        "a --help",
        "-h",
    ],
)
def test_a_line_is_read_as_typer_reads_it(run, monkeypatch, line):
    ours = run(line)
    monkeypatch.setattr(cli._Command, "parse_args", TyperCommand.parse_args)
    assert ours == run(line)
