"""The step for the editor that needs no model.

It gets what no model will read, and every rule that a model left.
"""

from collections.abc import Iterable

from rematch_core.api import EDITOR, App, Evidence, Exchange, Run, Session, exchanges
from rematch_plugins.reflection.reflect.applying import apply_edit
from rematch_plugins.reflection.reflect.flagging import RULE_SCORE, new_redirect, pending
from rematch_plugins.reflection.reflect.notebook import Notebook
from rematch_plugins.reflection.reflect.readers import Readers

STEP = "edit"
RULES_STEP = "edit-rules"
_NO_MODEL = (
    "No model was used{}, so only explicit rules and `remember:` became entries. "
    "Few real corrections are that plain."
)


def edit_sessions(app: App, run: Run) -> None:
    readers = Readers(app)
    sessions = [s for s in pending(app, run, STEP) if not (run.use_model and readers.will_read(s))]
    with run.progress("Learning", len(sessions)) as advance:
        for session in sessions:
            _edit(
                app,
                readers.notebook,
                session,
                exchanges(app.traces.read(session.key)) if session.prompts else (),
            )
            app.sessions.mark_done(session, STEP)
            advance(1)
    _keep_rules(app, run, readers.notebook)
    latest = app.sessions.recent(limit=1)
    if not (run.use_model and (run.tally["reflected"] or any(map(readers.route, latest)))):
        run.notes.append(_NO_MODEL.format(""))
    elif unread := sum(session.prompts > 1 for session in sessions):
        run.notes.append(_NO_MODEL.format(f" for {unread:,} of the sessions"))


def _keep_rules(app: App, run: Run, notebook: Notebook) -> None:
    """A `remember:` rule waits for no model that has failed, is over its cap or had
    nothing to say.
    """
    with_rules = {r.session for r in app.redirects.all() if r.score == RULE_SCORE and not r.lesson}
    # When the pass was cut short, the model is about to reach the history.
    reached = {session.key for session in run.live} if run.unfinished else with_rules
    for session in pending(app, run, RULES_STEP) if with_rules else ():
        if session.key in with_rules and session.key in reached:
            _edit(
                app,
                notebook,
                session,
                (e for e in exchanges(app.traces.read(session.key)) if e.input.rule),
            )
            app.sessions.mark_done(session, RULES_STEP)


def _edit(app: App, notebook: Notebook, session: Session, said: Iterable[Exchange]) -> None:
    for exchange in said:
        redirect = app.redirects.get(exchange.input.id) or new_redirect(session, exchange)
        if redirect.lesson or notebook.stage(redirect.record) == "settled":
            continue
        if edit := app.provide(EDITOR)(app.library, session.branch, exchange):
            evidence = Evidence(session.key, exchange.input.id, edit.offending, edit.corrected)
            with app.store.transaction():
                redirect.lesson = apply_edit(
                    app, edit, session.branch, app.chosen("editor").name, [evidence]
                ).id
                app.redirects.save(redirect)
