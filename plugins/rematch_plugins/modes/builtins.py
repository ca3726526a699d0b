from typing import Annotated

from typer import Argument

from rematch_core.api import ACTIVE, App, Reason, RematchError, run_setup, say, say_json, say_table
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal_wording import describe_standing, entry_json
from rematch_plugins.modes.builtins_staging import HOOKS, content, stage, staged


def ls(app: App, as_json: AsJson = False) -> None:
    run_setup(app)
    states = list(staged(app).values())
    if as_json:
        say_json([entry_json(app, state) for state in states])
        return
    rows = [(s.name, s.status, app.library.report(s).hook.get("condition", "")) for s in states]
    say_table(["NAME", "STATUS", "PASS CONDITION"], rows)


def reinstall(app: App, name: Annotated[str | None, Argument(help="By default, all three.")] = None) -> None:
    """Put built-in entries back as they came. One that was declined, retired or edited waits for approval again."""
    if name and name not in HOOKS:
        raise RematchError(f"{name!r} is not a built-in entry. They are: {', '.join(HOOKS)}.")
    app.gate.refresh()
    known = staged(app)
    for wanted in [name] if name else HOOKS:
        state = known.get(wanted) or stage(app, wanted)
        if state.standing not in ACTIVE:
            state = app.gate.change(state.id, "revive", "user", Reason.REINSTALLED)
        if state.current.hash != content(wanted).revision:
            state = app.gate.amend(state.id, content(wanted), state.evidence[:1], actor="user")
        say(describe_standing(state))
