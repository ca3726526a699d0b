"""Asking the editor about each human input, and taking its answers to the gate."""

from rematch_core.api import SUPERSEDED, App, Edit, EntryState, Evidence, Run, Session, exchanges
from rematch_plugins.reflect.flagging import new_redirect, pending

STEP = "edit"


def edit_sessions(app: App, run: Run) -> None:
    sessions = pending(app, run, STEP)
    with run.progress("Learning", len(sessions)) as advance:
        for session in sessions:
            _edit_session(app, session)
            app.sessions.mark_done(session, STEP)
            advance(1)
    run.notes.append(
        "No model was used, so only explicit rules and `remember:` became entries. Few real corrections are that plain."
    )


def _edit_session(app: App, session: Session) -> None:
    editor = app.chosen("editor")
    for exchange in exchanges(app.traces.read(session.key)) if session.prompts else ():
        redirect = app.redirects.get(exchange.input.id) or new_redirect(session, exchange)
        if redirect.lesson or not (edit := app.provide("editor")(app.library, session.branch, exchange)):
            continue
        evidence = Evidence(session.key, exchange.input.id, edit.offending, edit.corrected)
        with app.store.transaction():
            redirect.lesson = apply_edit(app, edit, session.branch, editor.name, evidence).id
            app.redirects.save(redirect)


def apply_edit(app: App, edit: Edit, branch: str, origin: str, evidence: Evidence) -> EntryState:
    """What lint refuses is held for the user, so that no lesson is dropped in silence."""
    if edit.proposal is None:
        return app.gate.add_evidence(edit.target, [evidence])
    entry = edit.proposal.to_entry(edit.ext)
    if edit.action == "amend":
        return app.gate.amend(edit.target, entry, [evidence], hold=True)
    state = app.gate.stage(entry, branch, origin, [evidence], hold=True)
    if edit.action == "supersede" and state.live:
        app.gate.change(edit.target, "retire", "rematch", f"{SUPERSEDED} by {state.id}")
    return state
