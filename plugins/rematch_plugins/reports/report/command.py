import json
from pathlib import Path
from typing import Annotated

from typer import Option

from rematch_core.api import App, Json, RematchError, say
from rematch_plugins.kit.options import AsJson
from rematch_plugins.reports.local import OwnLedger
from rematch_plugins.reports.providers import open_lake
from rematch_plugins.reports.report.figures import gather
from rematch_plugins.reports.report.terminal import show
from rematch_plugins.reports.source import FromLake, Machine


def report(
    app: App,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    no_quotes: Annotated[bool, Option("--no-quotes", help="Leave out what you typed.")] = False,
    lake: FromLake = False,
    machine: Machine = None,
    as_json: AsJson = False,
) -> None:
    """Show what became of each lesson, what you still repeat, and what rematch cost."""
    figures = (
        _from_lake(app, machine, not no_quotes) if lake or machine else _own(app, not no_quotes)
    )
    if html:
        _write_page(app, figures, html)
    if as_json:
        # On one line: with indentation, json takes its slow path, which is a third of a large
        # report's time.
        print(json.dumps(figures))
    elif html:
        quoted = any(item["quote"] for item in figures["repeated"])
        warning = " It quotes what you typed; --no-quotes leaves that out." if quoted else ""
        say(f"Wrote {html}.{warning}")
    else:
        show(figures)


def write_own_page(app: App, subject: App, path: Path, title: str) -> None:
    """For the user of `app`, the page about `subject`, which may have another root."""
    _write_page(app, _own(subject, True), path, title)


def _own(app: App, quotes: bool) -> Json:
    app.take_in_edits()
    return gather(OwnLedger(app), quotes=quotes)


def _from_lake(app: App, machine: str | None, quotes: bool) -> Json:
    with open_lake(app, machine) as ledger:
        if not ledger.machines:
            raise RematchError(
                "The lake is empty. Fill it with `rematch lake export` or "
                "`rematch lake import DIR`."
            )
        return gather(ledger, quotes=quotes)


def _write_page(app: App, figures: Json, path: Path, title: str = "report") -> None:
    # Imported here: jinja2 takes as long to load as the figures do to gather.
    from rematch_plugins.reports.report.page import render

    if path.resolve().is_relative_to(app.root.path):
        raise RematchError(f"{path} is inside rematch's own folder. Name a file outside it.")
    if path.is_dir():
        raise RematchError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    page = render(figures, title)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
