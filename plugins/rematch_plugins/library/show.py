from typing import Annotated

from typer import Option

from rematch_core.api import (
    SKILL,
    App,
    EntryState,
    Json,
    one_line,
    plural,
    say,
    say_json,
    say_table,
)
from rematch_plugins.counting.firings import Firings
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.kit.options import AsJson, BranchName, EntryId, resolve_branch
from rematch_plugins.kit.terminal import day, describe_standing, entry_json, repository_names
from rematch_plugins.library.diffs import describe_pending
from rematch_plugins.library.one_line import said_once


def ls(app: App, branch: BranchName = None, as_json: AsJson = False) -> None:
    app.take_in_edits()
    states = app.library.entries(resolve_branch(app, branch)) if branch else app.library.entries()
    if not branch:
        for folder in app.library.strays():
            app.warn(
                f"{folder} is no entry, and is not offered. "
                "Move it out, and stage it with `rematch create --from`."
            )
    rows = _rows(app, states)
    if as_json:
        say_json(rows)
    elif rows:
        header = [
            "ID",
            "NAME",
            "KIND",
            "REPOSITORY",
            "STATUS",
            "EFFECT",
            "PENDING",
            "MATCHED",
            "CLEAN",
            "RECURRENCE",
            "HARM",
            "SAVES",
        ]
        names = repository_names({state.branch for state in states})
        say_table(header, [_cells(row, names[row["branch"]]) for row in rows])
    else:
        say("The library is empty. `rematch learn` fills it from your history.")


def _rows(app: App, states: list[EntryState]) -> list[Json]:
    outcomes = Outcomes(app)
    saves = Firings(app).saves()
    return [
        entry_json(app, state)
        | {"effect": outcomes.of(state).effect, "saves": saves.get(state.id, 0)}
        for state in states
    ]


def _cells(row: Json, repository: str) -> list[object]:
    status = row["status"]
    if row["pinned"]:
        status += ", pinned"
    if row["unmeasured"] and not row["counters"]["matched"]:
        status += ", unmeasured"
    names = [row["id"], row["name"], row["kind"], repository]
    standing = [status, row["effect"], row["pending"] or "-"]
    return [*names, *standing, *row["counters"].values(), row["saves"]]


def show(
    app: App,
    entry_id: EntryId,
    pending: Annotated[
        bool, Option("--pending", help="Show only what approval would show.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    app.take_in_edits()
    state = app.library.find(entry_id)
    if pending:
        say(describe_pending(app, state)[0] if state.pending else describe_standing(state))
        return
    details = _details(app, state)
    if as_json:
        say_json(details)
        return
    say(
        f"{describe_standing(state)}\nid {state.id}, {state.kind}, from {state.origin}\n"
        f"{details['path']}"
    )
    counters = ", ".join(f"{count} {name}" for name, count in details["counters"].items())
    if details["unmeasured"]:
        waiting = f"; {plural(details['unmeasured'], 'session')} unmeasured"
    else:
        waiting = ""
    say(f"Sessions: {counters}{waiting}")
    saves = f"; {plural(details['saves'], 'call')} stopped by a hook" if details["saves"] else ""
    say(f"Effect: {details['effect']}{saves}")
    for line in [*app.library.report(state).findings, *details["receipt"]]:
        say(str(line))
    for item in details["evidence"]:
        say(
            f"Evidence, {day(item['at'])}, {item['session']}: "
            f"{one_line(item['quote'], 200) or '(no quote)'}"
        )
    files = details["files"]
    if SKILL in files:
        files[SKILL] = said_once(app.library.content(state))
    for path, text in files.items():
        say(f"\n--- {path}\n{text.rstrip()}")


def _details(app: App, state: EntryState) -> Json:
    report = app.library.report(state)
    content = app.library.content(state)
    return _rows(app, [state])[0] | {
        "description": report.description,
        "revision": state.current.hash,
        "findings": [vars(finding) for finding in report.findings],
        "receipt": report.receipt,
        "evidence": [
            {
                "session": item.session,
                "at": item.at,
                "quote": app.traces.quote(item.session, item.record),
            }
            for item in state.evidence
        ],
        "files": {path: content.text(path) for path in sorted(content.files)},
    }
