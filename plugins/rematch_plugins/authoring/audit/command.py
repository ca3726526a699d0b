import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from rematch_core.api import SHARED, App, RematchError, estimate_tokens, say, say_json, visible
from rematch_plugins.authoring.audit.findings import examine
from rematch_plugins.authoring.audit.model import Model
from rematch_plugins.authoring.audit.screen import describe
from rematch_plugins.authoring.audit.sources import Source, find_sources
from rematch_plugins.kit.entries import asker_for
from rematch_plugins.kit.options import AsJson, BranchName, Yes, resolve_branch
from rematch_plugins.reflection.lessons.store import Lessons

#: The files are read twice, each lesson once, and every call has its instructions.
_READINGS = 2
_TOKENS_A_LESSON = 90
_LEAST_TOKENS = 3000


def audit(
    app: App,
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Instruction files or skills.")
    ] = None,
    branch: BranchName = None,
    no_model: Annotated[
        bool, Option("--no-model", help="Call no model; show only what is sure.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Read your AGENTS.md, CLAUDE.md and skills against your lessons and history.

    By default it reads this repository's files and your user-level ones, and changes none.
    --branch chooses whose sessions count, and `--branch shared` counts all.
    """
    chosen = branch and resolve_branch(app, branch)
    sources = find_sources(app, paths or (), chosen)
    here = [chosen] if chosen else list(app.projects.find(os.getcwd()).branches)
    ask = sys.stdin.isatty() and not (as_json or yes)
    model = None if no_model else _model(app, here[0], sources, ask=ask)
    answer = examine(app, sources, [] if paths else [SHARED, *here], model)
    if as_json:
        say_json(answer)
    elif answer["files"] or answer["skills"] or answer["missing"]:
        say("\n".join(map(visible, describe(answer))))
    else:
        raise RematchError(
            "Found no AGENTS.md, CLAUDE.md or skill. Run this in a repository, or give their paths."
        )


def _model(app: App, branch: str, sources: Sequence[Source], *, ask: bool) -> Model | None:
    asker = asker_for(app, branch)
    if asker is None:
        return None

    def agree_on_cost() -> None:
        files = estimate_tokens(*(source.text for source in sources if not source.skill))
        lessons = _TOKENS_A_LESSON * len(Lessons(app).listed())
        cost = round(_LEAST_TOKENS + _READINGS * files + lessons, -3)
        who = asker.models.routes.describe(asker.route)
        typer.echo(f"Instruction files to read, with {who}: about {cost:,} tokens.", err=True)
        if ask and not typer.confirm("Read them now?", default=True):
            raise RematchError("The model was not asked.")

    return Model(app, asker, agree_on_cost)
