"""What the editor is told about the library and the repository.

No other session's words are among it.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from rematch_core.api import (
    ACTIVE,
    DETAILS,
    DETAILS_POINTER,
    SHARED,
    App,
    Brief,
    EntryState,
    Json,
    Reason,
    Session,
    one_line,
    redact,
)
from rematch_plugins.kit.excerpts import without_empty
from rematch_plugins.kit.related import related

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_INSTRUCTIONS_LIMIT = 100_000
_TEXT_LIMIT = 2000
#: A line of a body that a proposal can state again. Anything else is the user's own prose, which
#: amending would lose.
_RESTATABLE = re.compile(rf"|## (Laws|Facts|Lessons)|- .*|{re.escape(DETAILS_POINTER)}")


def background(app: App, session: Session, subject: str) -> Brief:
    top = repository(app, session)
    files = (
        sorted(path.name + "/" * path.is_dir() for path in top.iterdir() if path.name != ".git")
        if top
        else []
    )
    return Brief(
        entries=_entries(app, session.branch, subject), instructions=_instructions(top), files=files
    )


def repository(app: App, session: Session) -> Path | None:
    """The session's top folder, if it is still that repository."""
    if not os.path.isdir(session.cwd):
        return None
    project = app.projects.find(session.cwd)
    return (
        Path(project.top)
        if session.branch in project.branches and os.access(project.top, os.R_OK)
        else None
    )


def is_superseded(state: EntryState) -> bool:
    return state.standing == "retired" and state.reason is Reason.SUPERSEDED


def _instructions(top: Path | None) -> str:
    for path in [(top / name).resolve() for name in _INSTRUCTIONS] if top else ():
        # The repository may be a stranger's, and its link may lead to any file of the user's.
        if top and path.is_relative_to(top.resolve()) and path.suffix == ".md" and path.is_file():
            with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
                return redact("".join(file.readlines(_INSTRUCTIONS_LIMIT)))
    return ""


def _entries(app: App, branch: str, subject: str) -> list[Json]:
    """A superseded entry is left out, since the user may come back to it."""
    states = [
        s for s in app.library.entries(branch, SHARED) if s.kind == "skill" and not is_superseded(s)
    ]
    states.sort(key=lambda state: -state.changed)
    shown = [_entry(app, state) for state in states]
    closest = related(app, [subject], [entry.get("description", "") for entry in shown])[0]
    return [shown[position] for position in dict.fromkeys([*closest, *range(len(shown))])]


def _entry(app: App, state: EntryState) -> Json:
    report = app.library.report(state)
    content = app.library.content(state)
    body = content.document().body.strip()
    details = content.text(DETAILS)
    active = state.standing in ACTIVE
    restatable = len(body + details) <= _TEXT_LIMIT and all(
        map(_RESTATABLE.fullmatch, body.split("\n"))
    )
    text = {"body": body, "details": details, "when": report.when, "mistake": report.mistake}
    return without_empty(
        {
            "id": state.id,
            "description": one_line(report.description, 400),
            "withdrawn": not active,
            "transfer": report.transfer,
            "text": without_empty(text) if active and restatable else None,
        }
    )
