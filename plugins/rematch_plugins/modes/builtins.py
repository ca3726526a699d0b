"""The hooks that come with rematch, and the commands that list and reinstall them."""

from typing import Annotated

from typer import Argument

from rematch_core.api import (
    ACTIVE,
    SHARED,
    SPEC,
    App,
    Entry,
    EntryState,
    HookMode,
    Json,
    Origin,
    Reason,
    RematchError,
    Run,
    pretty_json,
    run_setup,
    say,
    say_json,
    say_table,
)
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import describe_standing, entry_json

HOOKS: dict[str, Json] = {
    "context-unit-retrieval": {"mode": "retrieve", "budget": 6000, "min_stems": 2},
    "self-review": {"mode": "review", "lessons": 5, "said": 2},
    "stuck-detector": {"mode": "stuck", "repeats": 3},
    "timely-reminder": {"mode": "remind"},
    "tool-output-truncation": {"mode": "truncate", "turns": 6, "keep": 1200},
}
#: What each does, as it comes, for a user who has yet to learn rematch's words.
PURPOSES = {
    "timely-reminder": "reminds the agent of a rule just when it applies",
    "self-review": "has the agent check its edits against the rules that you had to repeat",
    "stuck-detector": "denies a call that has just given the same result three times",
    "context-unit-retrieval": "adds the parts of a long skill that fit your prompt",
    "tool-output-truncation": "shortens tool output that is over six turns old, to save tokens",
}


def content(name: str) -> Entry:
    spec = {"kind": "hook", "when": {"always": True}, "hook": HOOKS[name]}
    return Entry(name, {SPEC: pretty_json(spec).encode()})


def staged(app: App) -> dict[str, EntryState]:
    found = {
        state.source: state for state in app.library.entries() if state.made_by is Origin.BUILT_IN
    }
    return {name: found[name] for name in HOOKS if name in found}


def stage(app: App, name: str) -> EntryState:
    evidence = app.sessions.record_request(f"built-in entry {name}", human=False)
    return app.gate.stage(content(name), SHARED, Origin.BUILT_IN.of(name), [evidence])


def stage_missing(app: App, run: Run) -> None:
    """One that was declined is still in the library, so it is not staged again."""
    modes = {mode.name for mode in app.plugins.all(HookMode)}
    with app.store.transaction():
        for name in sorted(HOOKS.keys() - staged(app).keys()):
            if HOOKS[name]["mode"] in modes:
                stage(app, name)


def ls(app: App, as_json: AsJson = False) -> None:
    run_setup(app)
    states = list(staged(app).values())
    if as_json:
        say_json([entry_json(app, state) for state in states])
        return
    rows = [(s.name, s.status, app.library.report(s).hook.get("condition", "")) for s in states]
    say_table(["NAME", "STATUS", "PASS CONDITION"], rows)


def reinstall(
    app: App, name: Annotated[str | None, Argument(help="By default, all of them.")] = None
) -> None:
    """Put built-in entries back as they came.

    One that was declined, retired or edited waits for approval again.
    """
    if name and name not in HOOKS:
        raise RematchError(f"{name!r} is not a built-in entry. They are: {', '.join(HOOKS)}.")
    app.gate.refresh()
    known = staged(app)
    names = [name] if name else list(HOOKS)
    for wanted in names:
        state = known.get(wanted) or stage(app, wanted)
        if state.standing not in ACTIVE:
            state = app.gate.change(state.id, "revive", "user", Reason.REINSTALLED)
        if state.current.hash != content(wanted).revision:
            state = app.gate.amend(state.id, content(wanted), state.evidence[:1], actor="user")
        say(describe_standing(state))
