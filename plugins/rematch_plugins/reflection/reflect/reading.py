"""Having the classifier read what is new in a session, and storing its labels."""

from collections.abc import Iterator

from rematch_core.api import (
    ACTIVE,
    CLASSIFIER,
    Delivery,
    EntryState,
    Evidence,
    Exchange,
    Label,
    Matcher,
    Question,
    Redirect,
    Start,
    ToolCall,
)
from rematch_plugins.kit.related import related
from rematch_plugins.reflection.reflect.flagging import new_redirect
from rematch_plugins.reflection.reflect.sitting import Sitting

#: More sessions that made the same point would tell the editor nothing new.
_EARLIER = 3


def read_session(sitting: Sitting) -> Iterator[None]:
    """Yields after each call.

    The reading is saved for counting unless more of a running session is to come.
    """
    app = sitting.app
    notebook = sitting.notebook
    session = sitting.session
    new = [
        e
        for e in sitting.said
        if not (e.opening or e.input.rule or notebook.stage(e.input.id)) and e.input.text
    ]
    calls = [record for record in sitting.records if isinstance(record, ToolCall)]
    activity = len(calls) + len(sitting.said)
    (seen, situations) = notebook.followed(session)
    offered = _offered(sitting)
    unknown = activity > seen and any(
        state.id not in situations and _needs_a_reader(sitting, state) for state in offered
    )
    if new or (unknown and session.finished):
        lines = {state.id: _trigger_line(sitting, state) for state in offered}
        task = next((exchange.input.text for exchange in sitting.said if exchange.opening), "")
        by_record = {exchange.input.id: exchange for exchange in new}
        for reading in app.provide(CLASSIFIER)(
            sitting.asker, Question(new, task, lines, calls if unknown else None)
        ):
            situations |= set(reading.situations)
            recurring = {
                record
                for record, label in reading.labels.items()
                if said_before(sitting, label.gist)
            }
            with app.store.transaction():
                for record, label in reading.labels.items():
                    _store_label(sitting, by_record.pop(record), label, recurs=record in recurring)
                notebook.follow(session, seen if by_record else activity, situations)
            yield
    elif unknown:
        return
    app.redirects.save_reading(session, situations)


def said_before(sitting: Sitting, gist: str) -> list[Redirect]:
    """Corrections in other sessions that no entry holds, and that may make the same point."""
    gists = sitting.notebook.unlearned(sitting.session.thread) if gist else {}
    records = list(gists)
    alike = related(sitting.app, [gist], list(gists.values()), close=True)[0]
    found = filter(None, (sitting.app.redirects.get(records[position]) for position in alike))
    return [redirect for redirect in found if sitting.may_send(redirect.session)][:_EARLIER]


def _offered(sitting: Sitting) -> list[EntryState]:
    ids = {entry for r in sitting.records if isinstance(r, Start | Delivery) for entry in r.offered}
    return (
        [state for state in sitting.app.library.entries() if state.id in ids and state.last_good]
        if ids
        else []
    )


def _trigger_line(sitting: Sitting, state: EntryState) -> str:
    report = sitting.app.library.report(state, state.last_good)
    return report.description or f"The hook {state.name}: {report.hook.get('condition', '')}"


def _needs_a_reader(sitting: Sitting, state: EntryState) -> bool:
    """Whether the session votes on the entry, and no pattern can tell that its
    situation came up.
    """
    if (
        state.kind != "skill"
        or state.standing not in ACTIVE
        or sitting.session.thread in state.born_from
    ):
        return False
    report = sitting.app.library.report(state, state.last_good)
    return not (Matcher(report.when).describes_calls or Matcher(report.mistake).describes_calls)


def _store_label(sitting: Sitting, exchange: Exchange, label: Label, *, recurs: bool) -> None:
    app = sitting.app
    redirect = app.redirects.get(exchange.input.id) or new_redirect(sitting.session, exchange)
    if label.kind == "correction" or label.concerns:
        redirect.kind = label.kind
        redirect.durable = label.durable
        redirect.about = label.about
        redirect.concerns = label.concerns
        if label.repeats and not redirect.lesson and app.library.get(label.repeats).kind == "skill":
            redirect.lesson = app.gate.add_evidence(
                label.repeats, [Evidence(redirect.session, redirect.record)]
            ).id
        app.redirects.save(redirect)
    elif not redirect.lesson:
        app.redirects.remove(redirect)
    wanted = (label.durable or recurs) and not redirect.lesson
    sitting.notebook.note(
        redirect.record, redirect.session, "waiting" if wanted else "settled", label.gist
    )
