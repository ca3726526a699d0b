"""Marking the human inputs that may be corrections."""

from rematch_core.api import (
    FLAG_THRESHOLD,
    FLAGGER,
    App,
    Exchange,
    Redirect,
    Run,
    Session,
    exchanges,
)
from rematch_plugins.reflection.reflect.notebook import Notebook

STEP = "flag"
#: The score of a `remember:` rule.
RULE_SCORE = 1.0


def pending(app: App, run: Run, step: str) -> list[Session]:
    return [
        session
        for session in app.sessions.pending(step)
        if not run.sessions or session.key in run.sessions
    ]


def new_redirect(session: Session, exchange: Exchange, score: float = 0.0) -> Redirect:
    return Redirect(exchange.input.id, session.key, session.branch, exchange.input.at, score)


def flag_sessions(app: App, run: Run) -> None:
    sessions = pending(app, run, STEP)
    notebook = Notebook(app)
    score = None
    # Without a flagger, `remember:` is still a rule.
    with app.warning_on_failure("Prompts were not flagged"):
        score = app.provide(FLAGGER) if sessions else None
    with run.progress("Flagging", len(sessions)) as advance:
        for session in sessions:
            found = []
            for exchange in (
                exchanges(app.traces.read(session.key))
                if session.prompts or session.commands
                else ()
            ):
                if exchange.input.rule:
                    found.append(new_redirect(session, exchange, RULE_SCORE))
                elif score and not exchange.opening:
                    text = exchange.input.text
                    rejected = exchange.input.how == "rejection"
                    value = score(
                        text, exchange.prev, interrupted=exchange.interrupted, rejected=rejected
                    )
                    found += [new_redirect(session, exchange, value)] * (value >= FLAG_THRESHOLD)
            with app.store.transaction():
                for redirect in found:
                    # What a classifier has rejected is not flagged again when the session grows.
                    if not (app.redirects.get(redirect.record) or notebook.stage(redirect.record)):
                        app.redirects.save(redirect)
                        run.tally["flagged"] += 1
                app.sessions.mark_done(session, STEP)
            advance(1)
