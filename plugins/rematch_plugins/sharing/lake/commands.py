from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from rematch_core.api import App, RematchError, plural, require_user, say, say_json, say_table
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import day
from rematch_plugins.sharing.lake.export import export_lake
from rematch_plugins.sharing.lake.files import Folder, own_lake
from rematch_plugins.sharing.lake.index import Index
from rematch_plugins.sharing.lake.tables import INDEXED
from rematch_plugins.sharing.outbound import check_destination


def export(
    app: App,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="By default, `lake` in rematch's own folder.")
    ] = None,
    quotes: Annotated[bool, Option("--quotes", help="Add the words of your corrections.")] = False,
    traces: Annotated[
        bool, Option("--traces", help="Add all stored prompts, commands and outputs.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the new rows, and write nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write the journal rows and session events that the lake lacks, as immutable files.

    By default, with no text.
    """
    if quotes or traces:
        require_user(app, f"lake export --{'traces' if traces else 'quotes'}")
    path = (to or own_lake(app)).expanduser()
    if path.resolve() != own_lake(app).resolve():
        check_destination(app, path)
    written = export_lake(app, path, quotes=quotes, traces=traces, dry_run=dry_run)
    machine = app.journal.machine
    if as_json:
        say_json({"path": str(path), "machine": machine, "rows": written, "dry_run": dry_run})
    elif written:
        counts = ", ".join(f"{count:,} {table}" for table, count in written.items())
        total = plural(sum(written.values()), "row")
        say(
            f"{'Would write' if dry_run else 'Wrote'} {total} to {path}, "
            f"as machine {machine}: {counts}."
        )
    else:
        say(f"Nothing new for {path}.")


def index(app: App, as_json: AsJson = False) -> None:
    """Index the lake in rematch's own folder, and list the machines in the index."""
    _take_in(app, Folder(own_lake(app)), as_json)


def import_lake(
    app: App,
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `lake export` wrote to.")],
    as_json: AsJson = False,
) -> None:
    """Index other machines' lake, for `report --lake` and `why`.

    Nothing in it enters your library.
    """
    lake = Folder(folder)
    if not any(lake.files(table) for table in INDEXED):
        problem = f"has no lake in it. Name the folder that holds {lake.tables.name}"
        raise RematchError(f"{folder} {problem if folder.exists() else 'does not exist'}.")
    _take_in(app, lake, as_json)


def _take_in(app: App, folder: Folder, as_json: bool) -> None:
    with Index(app) as opened:
        result = opened.take_in(folder)
        machines = opened.machines()
    for problem in result.damaged:
        app.warn(problem)
    if as_json:
        say_json(
            {
                "files": result.files,
                "rows": result.rows,
                "damaged": len(result.damaged),
                "machines": machines,
            }
        )
    elif machines:
        news = f"Indexed {plural(result.rows, 'row')} from {plural(result.files, 'file')}."
        say(news if result.files else "Nothing new to index.")
        cells = []
        for machine in machines:
            name = machine["machine"]
            if machine["own"]:
                name += " (this one)"
            cells.append([name, day(machine["exported"]), machine["sessions"], machine["entries"]])
        say_table(["MACHINE", "EXPORTED", "SESSIONS", "ENTRIES"], cells)
    else:
        say("The lake is empty. Fill it with `rematch lake export` or `rematch lake import DIR`.")
    if result.damaged:
        raise Exit(1)
