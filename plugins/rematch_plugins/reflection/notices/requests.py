"""The step that answers `remember:`, `forget:` and an `allow:` that lifted no hook.

It reads only what a person is known to have typed, and only in sessions that are running.
"""

import time

from rematch_core.api import (
    ACTIVE,
    DAY,
    SHARED,
    App,
    EntryState,
    Input,
    Reason,
    Run,
    Session,
    exchanges,
    has_seen,
    one_line,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.stems import stems
from rematch_plugins.reflection.embedded.editor import holds_secret, is_only_a_question
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.notices.entries import entry_notice, held_key, quoted, saved_notice
from rematch_plugins.reflection.notices.store import Notice, Notices, Outcome
from rematch_plugins.reflection.reflect.progress import pending

_STEP = "requests"
_LISTED = 6
#: As in "forget: that rule about pnpm".
_FILLER = frozenset(stems("rule lesson entry thing said told remembered everywhere"))
_PUNCTUATION = "`'\".,;:!"


def answer_requests(app: App, run: Run) -> None:
    notices = Notices(app)
    since = time.time() - DAY
    for session in pending(app, run, _STEP):
        if not session.live or session.last < since:
            continue
        for exchange in exchanges(app.traces.read(session.key)):
            typed = exchange.input
            is_request = typed.rule or typed.forgets or typed.allowed
            if is_request and typed.at > since and not notices.outcomes(typed.id):
                with app.store.transaction():
                    if notice := _answer(app, notices, session, typed):
                        notices.add(session, typed.id, notice)
        app.sessions.mark_done(session, _STEP)


def _answer(app: App, notices: Notices, session: Session, typed: Input) -> Notice | None:
    if typed.rule:
        return _remembered(app, typed)
    # What was first said after the prompt is not what it meant.
    states = [
        state
        for state in app.library.entries(session.branch, SHARED)
        if state.standing in ACTIVE and _first_said(state) <= typed.at
    ]
    if typed.forgets:
        return _forget(app, states, typed.forgets)
    return _allow(app, notices, states, typed.allowed)


def _first_said(state: EntryState) -> float:
    return min([state.created, *(item.at for item in state.evidence)])


def _remembered(app: App, typed: Input) -> Notice:
    redirect = app.redirects.get(typed.id)
    if redirect and (state := app.journal.state(redirect.lesson)):
        return entry_notice(app, state, typed.at, verbatim=True)
    if holds_secret(typed.rule):
        why = "it holds a secret. Say it again with the name of a variable in its place"
    elif is_only_a_question(typed.rule):
        why = "it is a question. Say it again as a rule"
    else:
        why = "a pinned or later rule says otherwise. See `rematch library ls`"
    return Notice(Outcome.NOT_DONE, f"not saved: {why}.")


def _forget(app: App, states: list[EntryState], words: str) -> Notice:
    found = _meant_by(app, states, words)
    if not found:
        text = f'nothing forgotten: no rule here fits "{one_line(words, 60)}".'
        return Notice(Outcome.NOT_DONE, f"{text} `rematch library ls` lists them.")
    if found[1:]:
        text = f"nothing forgotten, since several fit: {_listed(found)}. `forget: NAME` picks one."
        return Notice(Outcome.NOT_DONE, text)
    (state,) = found
    what = state.name
    if state.kind == "skill" and state.live:
        what = f"{quoted(app, state)} ({state.name})"
    hooks = [hook for hook in hooks_of(app, state) if hook.standing in ACTIVE]
    for retired in [state, *hooks]:
        app.gate.change(retired.id, "retire", "user", Reason.RETIRED_BY_USER)
    if hooks:
        what += f" and its hook {_listed(hooks)}"
    text = f"forgot {what}. In a terminal, `rematch library undo {state.name}` brings it back."
    return Notice(Outcome.WITHDRAWN, text, state.id)


def _meant_by(app: App, states: list[EntryState], words: str) -> list[EntryState]:
    """By its name or id, else by all of its words, else by some."""
    first, *rest = words.lower().split()
    name = first.strip(_PUNCTUATION)
    # A plain word that happens to be a name does not name it inside a sentence.
    is_name = not rest or name != first or "-" in name
    if is_name and (named := [state for state in states if name in (state.name, state.id)]):
        return named
    wanted = set(stems(words)) - _FILLER
    texts = {state.id: app.library.report(state).description for state in states}
    fitting = [
        state
        for state in states
        if wanted and wanted <= set(stems(f"{state.name} {texts[state.id]}"))
    ]
    their_hooks = {hook.id for state in fitting for hook in hooks_of(app, state)}
    fitting = [state for state in fitting if state.id not in their_hooks]
    exact = [state for state in fitting if signature(texts[state.id]) == signature(words)]
    return exact or fitting


def _allow(app: App, notices: Notices, states: list[EntryState], name: str) -> Notice | None:
    """The session lifts a hook by itself."""
    named = [state for state in states if name in (state.name, state.id)]
    for state in named:
        key = held_key(state)
        if state.pending and notices.has(Outcome.WAIVABLE, key) and has_seen(app.root, key):
            return saved_notice(app, app.gate.approve(state.id, state.current.hash))
    if any(state.live and (state.kind == "hook" or _is_enforced(app, state)) for state in named):
        return None
    text = f"nothing allowed: no hook named {name} is on here."
    if hooks := [state for state in states if state.kind == "hook" and state.live]:
        text += f" These are: {_listed(hooks)}."
    return Notice(Outcome.NOT_DONE, text)


def _is_enforced(app: App, state: EntryState) -> bool:
    return any(hook.live for hook in hooks_of(app, state))


def _listed(states: list[EntryState]) -> str:
    """Where two have one name, only their ids tell them apart."""
    names = [state.name for state in states]
    labels = [
        f"{state.id} ({state.name}{_where(state)})" if names.count(state.name) > 1 else state.name
        for state in states[:_LISTED]
    ]
    more = f" and {len(states) - _LISTED:,} more" if states[_LISTED:] else ""
    return ", ".join(labels) + more


def _where(state: EntryState) -> str:
    return ", everywhere" if state.branch == SHARED else ", here"
