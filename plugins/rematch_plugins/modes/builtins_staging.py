"""Staging the built-in entries. They are ordinary entries from then on."""

from rematch_core.api import SHARED, SPEC, App, Entry, EntryState, HookMode, Json, Origin, Run, pretty_json

HOOKS: dict[str, Json] = {
    "context-unit-retrieval": {"mode": "retrieve", "budget": 6000, "min_stems": 2},
    "stuck-detector": {"mode": "stuck", "repeats": 3},
    "tool-output-truncation": {"mode": "truncate", "turns": 6, "keep": 1200},
}


def content(name: str) -> Entry:
    spec = {"kind": "hook", "when": {"always": True}, "hook": HOOKS[name]}
    return Entry(name, {SPEC: pretty_json(spec).encode()})


def staged(app: App) -> dict[str, EntryState]:
    found = {state.source: state for state in app.library.entries() if state.made_by is Origin.BUILT_IN}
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
