"""`rematch lint`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from rematch_core.api import (
    AGENT,
    SKILL,
    SPEC,
    App,
    Entry,
    Finding,
    Json,
    LintContext,
    RematchError,
    compile_hook,
    plural,
    redact,
    run_lint,
    say,
    say_json,
)
from rematch_plugins.lint.spec_strings import key_line


def lint(
    app: App,
    path: Annotated[
        Path, typer.Argument(help=f"An entry's folder, or the {SKILL} or {SPEC} in it.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check an entry against the lint rules. Exits with 1 if there are findings."""
    folder = path.parent if path.name in (SKILL, SPEC, AGENT) and path.is_file() else path
    entry = Entry.read(folder)
    findings = run_lint(app.plugins, entry, LintContext(budget_used=_budget_used(app, folder)))
    # A hook's mode can judge only an entry that is readable and whose patterns compile.
    if all(finding.waivable for finding in findings):
        findings += _hook_findings(app, entry)
    findings.sort(key=lambda finding: (finding.file, finding.line))
    if as_json:
        say_json({"findings": findings_json(findings)})
    else:
        for finding in findings:
            say(str(finding))
        say(f"{entry.name}: {plural(len(findings), 'finding') if findings else 'no findings'}.")
    if findings:
        raise typer.Exit(1)


def _budget_used(app: App, folder: Path) -> int:
    if not app.root.database.exists():
        return 0
    place = folder.resolve()
    # An entry that is already in the library must not be counted against itself.
    if place.is_relative_to(app.root.library):
        for state in app.library.entries():
            if app.library.path(state) == place:
                return app.library.budget_used(state.branch, state.id)
    return app.library.budget_used(app.projects.find(os.getcwd()).branch)


def _hook_findings(app: App, entry: Entry) -> list[Finding]:
    try:
        if entry.spec.hook is not None:
            compile_hook(app.plugins, entry)
    except RematchError as error:
        return [
            Finding(
                redact(str(error)),
                SPEC,
                key_line(entry.text(SPEC), "hook"),
                waivable=False,
                rule="receipt",
            )
        ]
    return []


def findings_json(findings: Iterable[Finding]) -> list[Json]:
    return [
        {"rule": f.rule, "message": f.message, "file": f.file, "line": f.line} for f in findings
    ]
