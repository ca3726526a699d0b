"""The line for a prompt that an entry now holds."""

from rematch_core.api import ACTIVE, SHARED, App, EntryState, Reason, one_line
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.notices.store import Notice, Outcome, learned_key

_QUOTED = 120
#: Text with these findings can leak or run something, so it is approved with all of it in view.
_NEEDS_REVIEW = frozenset({"secret", "inert"})


def quoted(app: App, state: EntryState) -> str:
    return f'"{one_line(app.library.report(state, state.last_good).description, _QUOTED)}"'


def held_key(state: EntryState) -> str:
    return f"held-{state.id}-{state.current.hash[:12]}"


def entry_notice(app: App, state: EntryState, said_at: float, *, verbatim: bool) -> Notice:
    """`verbatim` is for a `remember:`, whose words the user knows."""
    name = state.name
    if state.standing not in ACTIVE:
        text = f"not saved: it repeats {name}, which is {state.status}. `remember: RULE` saves it."
        return Notice(Outcome.NOT_DONE, text, state.id)
    if state.pending or not state.live:
        return _held(app, state, verbatim=verbatim)
    key = learned_key(app, state)
    if replacement := replacement_notice(app, state, said_at):
        return replacement._replace(key=key)
    is_back = state.reason is Reason.SAID_AGAIN and state.changed >= said_at
    if state.created >= said_at or is_back:
        return saved_notice(app, state)
    if _was_reworded(app, state, said_at):
        text = (
            f"changed {name} to {quoted(app, state)}{_ended_hook(app, state, said_at)}. "
            f"In a terminal, `rematch library undo {name}` takes that back."
        )
        return Notice(Outcome.CHANGED, text, state.id, key)
    return Notice(Outcome.KNOWN, f"already saved as {name}. `forget: {name}` drops it.", state.id)


def saved_notice(app: App, state: EntryState) -> Notice:
    text = f"saved {quoted(app, state)}{_reach(state)}. `forget: {state.name}` takes it back."
    return Notice(Outcome.SAVED, text, state.id, learned_key(app, state))


def replacement_notice(app: App, state: EntryState, said_at: float) -> Notice | None:
    replaced = [
        quoted(app, old)
        for old in app.library.entries()
        if old.kind == "skill" and old.changed >= said_at and old.successor == state.id
    ]
    if not replaced:
        return None
    text = (
        f"saved {quoted(app, state)}{_reach(state)}, which replaces {' and '.join(replaced)}. "
        "To go back, `remember:` the old rule."
    )
    return Notice(Outcome.REPLACED, text, state.id, f"replaced-{state.id}-{said_at}")


def _ended_hook(app: App, state: EntryState, said_at: float) -> str:
    ended = (hook.changed >= said_at and not hook.live for hook in hooks_of(app, state))
    return ", which ends its hook" if any(ended) else ""


def _reach(state: EntryState) -> str:
    return " for all your repositories" if state.branch == SHARED else ""


def _held(app: App, state: EntryState, *, verbatim: bool) -> Notice:
    findings = app.library.report(state).findings
    reasons = dict.fromkeys(finding.message.partition(". ")[0].rstrip(".") for finding in findings)
    why = ". ".join(reasons) or "It needs your approval"
    is_plain = state.current.parts == ["text"] and not _NEEDS_REVIEW & set(state.current.findings)
    if verbatim and is_plain and state.current.sound and findings:
        text = f"not saved yet. {why}. `allow: {state.name}` saves it all the same."
        return Notice(Outcome.WAIVABLE, text, state.id, held_key(state))
    text = f"{state.name} is not saved yet. {why}. See `rematch review` in a terminal."
    return Notice(Outcome.HELD, text, state.id, held_key(state))


def _was_reworded(app: App, state: EntryState, since: float) -> bool:
    """A model may give an entry new predicates, which is no news."""
    rows = app.journal.rows(state.id, "amended")
    before = next((row.data.get("parent") for row in rows if row.at >= since), None)
    if before is None:
        return False
    old = app.library.content(state, before)
    new = app.library.content(state)
    return (old.description, old.document().body) != (new.description, new.document().body)
