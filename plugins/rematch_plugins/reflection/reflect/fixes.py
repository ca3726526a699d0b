"""Lessons from commands that failed, and were then fixed in the same way in two sessions."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from rematch_core.api import Evidence, Record, ToolCall, ToolResult, redact_again, simple_commands
from rematch_plugins.reflection.reflect.applying import apply_edit
from rematch_plugins.reflection.reflect.briefing import background
from rematch_plugins.reflection.reflect.lessons import ORIGIN, consult
from rematch_plugins.reflection.reflect.sitting import Sitting

#: These fail because the agent is looking around, and that teaches nothing.
_LOOKING = frozenset(
    {
        "cat",
        "cd",
        "diff",
        "echo",
        "find",
        "grep",
        "head",
        "ls",
        "pwd",
        "rg",
        "sed",
        "tail",
        "test",
        "wc",
        "which",
    }
)
_LONGEST_COMMAND = 300
#: A fix comes within this many commands of the failure, and changes at most this many words.
_REACH, _CHANGED_WORDS = 3, 4
_SHOWN = 3


class Fix(NamedTuple):
    failed: ToolCall
    output: str
    worked: ToolCall


def find_fixes(records: Iterable[Record]) -> Iterator[tuple[str, Fix]]:
    """Each fix, after the change that it made.

    If a file was written in between, that may have been the fix.
    """
    calls: dict[str, ToolCall] = {}
    latest: list[tuple[ToolCall, ToolResult]] = []
    for record in records:
        if isinstance(record, ToolCall):
            calls[record.id] = record
            latest = [] if record.tool in ("edit", "write") else latest
        elif (
            isinstance(record, ToolResult)
            and (call := calls.get(record.id))
            and call.command
            and not call.sealed
        ):
            for failed, result in reversed(latest) if not record.error else ():
                if (
                    result.error
                    and failed.agent == call.agent
                    and (change := _change(failed.command, call.command))
                ):
                    redact_again([failed, result, call])
                    yield change, Fix(failed, result.output, call)
                    latest = []
                    break
            latest = [*latest, (call, record)][-_REACH:]


def _change(failed: str, worked: str) -> str:
    """The program, with the words that went and came, whatever its other arguments.

    Empty if it is no small change.
    """
    if max(len(failed), len(worked)) > _LONGEST_COMMAND:
        return ""
    program = next(
        (c.program for c in simple_commands(failed) if c.program and c.program not in _LOOKING), ""
    )
    before = Counter(failed.split())
    after = Counter(worked.split())
    gone = before - after
    come = after - before
    if not (program and before & after and 0 < gone.total() + come.total() <= _CHANGED_WORDS):
        return ""
    return f"{program} -{sorted(gone)} +{sorted(come)}"


def learn_from_fixes(sitting: Sitting) -> Iterator[None]:
    """Yields after each lesson.

    No human quote stands behind one, so the gate holds it for approval.
    """
    app = sitting.app
    notebook = sitting.notebook
    session = sitting.session
    for change, fix in find_fixes(sitting.records) if session.tool_errors else ():
        signature = hashlib.sha256(
            f"{session.branch} {change}".encode(errors="replace")
        ).hexdigest()
        notebook.note_fix(session, fix.failed.id, signature)
        if not (others := _elsewhere(sitting, signature)):
            continue
        fixes = {session.key: fix} | others
        brief = replace(
            background(app, session, f"{fix.failed.command} {fix.worked.command}"),
            fixes=[*fixes.values()],
        )
        edit = consult(sitting, brief, fix.failed.at).edit
        with app.store.transaction():
            if edit:
                evidence = [
                    Evidence(key, f.failed.id, f.failed.id, f.worked.id) for key, f in fixes.items()
                ]
                apply_edit(app, edit, session.branch, ORIGIN, evidence)
            notebook.settle_fixes(signature)
        yield


def _elsewhere(sitting: Sitting, signature: str) -> dict[str, Fix]:
    """The same fix in other threads, by session."""
    found: dict[str, Fix] = {}
    for key, failed in sitting.notebook.unsettled_fixes(signature):
        other = sitting.app.sessions.get(key)
        if (
            len(found) < _SHOWN - 1
            and other
            and other.thread != sitting.session.thread
            and sitting.may_send(key)
        ):
            fixes = find_fixes(sitting.app.traces.read(key))
            found.update((key, fix) for _, fix in fixes if fix.failed.id == failed)
    return found
