"""Short ways to write traces."""

import uuid

from rematch_core.api import Input, Run, ToolCall, ToolResult, run_phases

NO_NPM = {"mode": "block", "match": {"command": "^npm "}, "message": "Use pnpm."}
PNPM = {"when": {"command": "^p?npm "}, "mistake": {"command": "^npm "}}


def typed(text, **fields):
    return Input(text=text, **fields)


def shell(command, **fields):
    return ToolCall(id=uuid.uuid4().hex, tool="shell", command=command, **fields)


def ran(command, error=False, output=""):
    call = shell(command)
    return [call, ToolResult(id=call.id, error=error, output=output)]


def edit(path, content=""):
    return ToolCall(id=uuid.uuid4().hex, tool="edit", paths=[path], content=content)


def work(sandbox, *phases):
    """Run phases in this process with no model, and return the entries by name."""
    with sandbox.app() as app:
        run = run_phases(app, phases, Run(use_model=False))
        assert (run.failed, sandbox.warnings) == ([], [])
        return {state.name: state for state in app.library.entries()}
