"""Marking the human inputs that may be corrections."""

from rematch_core.api import FLAG_THRESHOLD, App, Exchange, Redirect, Run, Session, exchanges

STEP = "flag"


def pending(app: App, run: Run, step: str) -> list[Session]:
    return [session for session in app.sessions.pending(step) if not run.sessions or session.key in run.sessions]


def new_redirect(session: Session, exchange: Exchange, score: float = 0.0) -> Redirect:
    return Redirect(exchange.input.id, session.key, session.branch, exchange.input.at, score)


def flag_sessions(app: App, run: Run) -> None:
    sessions = pending(app, run, STEP)
    score = app.provide("flagger") if sessions else None
    with run.progress("Flagging", len(sessions)) as advance:
        for session in sessions:
            found = []
            for exchange in exchanges(app.traces.read(session.key)) if session.prompts else ():
                if exchange.input.rule:
                    found.append(new_redirect(session, exchange, 1.0))
                elif score and not exchange.opening:
                    text, rejected = exchange.input.text, exchange.input.how == "rejection"
                    value = score(text, exchange.prev, interrupted=exchange.interrupted, rejected=rejected)
                    found += [new_redirect(session, exchange, value)] * (value >= FLAG_THRESHOLD)
            with app.store.transaction():
                for redirect in found:
                    if not app.redirects.get(redirect.record):
                        app.redirects.save(redirect)
                        run.tally["flagged"] += 1
                app.sessions.mark_done(session, STEP)
            advance(1)
