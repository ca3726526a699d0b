import os
from pathlib import Path
from typing import Annotated

from typer import Argument

from rematch_core.api import SHARED, App, RematchError, say, say_json
from rematch_plugins.authoring.audit.command_report import describe
from rematch_plugins.authoring.audit.findings import examine
from rematch_plugins.authoring.audit.sources import find_sources
from rematch_plugins.kit.options import AsJson, BranchName, resolve_branch


def audit(
    app: App,
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="Instruction files or skills.")] = None,
    branch: BranchName = None,
    as_json: AsJson = False,
) -> None:
    """Read your AGENTS.md, CLAUDE.md and skills against stored history. Nothing is changed.

    By default it reads this repository's files and your user-level ones.
    --branch chooses whose sessions count, and `--branch shared` counts all.
    """
    chosen = branch and resolve_branch(app, branch)
    sources = find_sources(app, paths or (), chosen)
    branches = [] if paths else [SHARED, *([chosen] if chosen else app.projects.find(os.getcwd()).branches)]
    answer = examine(app, sources, branches)
    if as_json:
        say_json(answer)
    elif answer["files"] or answer["skills"]:
        say("\n".join(describe(answer)))
    else:
        raise RematchError("Found no AGENTS.md, CLAUDE.md or skill. Run this in a repository, or give their paths.")
