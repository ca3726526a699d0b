import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rematch_core.api import App, RematchError, say
from rematch_plugins.kit.options import DryRun
from rematch_plugins.setup.packages.scaffold_package import Kind, name_package


def new(
    app: App,
    name: Annotated[str, Argument(metavar="NAME", help="Of the rule, mode or host, such as no-sudo.")],
    kind: Annotated[Kind, Option("--kind", help="What the plugin adds.")],
    out: Annotated[Path | None, Option("--out", metavar="DIR", help="Where to write it; by default, NAME.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Write a small plugin that works, with its tests, as the package rematch-NAME."""
    files, folder = name_package(app, name, kind).files(), out or Path(name)
    if folder.exists() and (not folder.is_dir() or any(path.name != ".git" for path in folder.iterdir())):
        raise RematchError(f"{folder} exists and is not an empty folder. Choose another name, or pass --out.")
    say(f"{'Would write' if dry_run else 'Writing'} {folder}:")
    for path, content in files.items():
        say(f"  {path}")
        if not dry_run:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    if not dry_run:
        say(f"\nInstall it, and run its tests:\n\n  cd {shlex.quote(folder.as_posix())}")
        say('  rematch plugins install --editable ".[test]"\n  rematch plugins test')
