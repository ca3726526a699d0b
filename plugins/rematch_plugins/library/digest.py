"""The digest's items."""

import time
from collections.abc import Iterator

from rematch_core.api import App, EntryState, Item, Origin, Reason, printable
from rematch_plugins.counting.outcomes import Outcomes
from rematch_plugins.kit.waiting import waits_for_approval
from rematch_plugins.library.diffs import describe_pending
from rematch_plugins.library.outdated_hooks import edited_rule
from rematch_plugins.reflection.notices.store import learned_key

_NEWS_SECONDS = 7 * 24 * 3600


def pending(app: App) -> Iterator[Item]:
    for state in app.library.entries():
        if waits_for_approval(app, state):
            text, whole = describe_pending(app, state, cut=True)
            yield Item(
                f"rematch: {text}",
                key=f"pending-{state.id}-{state.current.hash[:12]}",
                data={"name": state.name, "pending": "+".join(state.pending)},
                branch=state.branch,
                entry=state.id,
                revision=state.current.hash,
                whole=whole,
            )


def news(app: App) -> Iterator[Item]:
    """What rematch did by itself lately, and edits that it could not accept."""
    outcomes = Outcomes(app)
    for state in app.library.entries():
        if text := _news_of(app, state, outcomes):
            key = f"{state.status}-{state.id}-{state.current.hash[:12]}"
            if state.status == "provisional":
                key = learned_key(app, state)
            yield Item(
                printable(f"rematch: {text}"),
                key,
                {"name": state.name, "status": state.status},
                state.branch,
                at_once=_was_retired(state),
            )


def _was_retired(state: EntryState) -> bool:
    """By rematch, and not by the user."""
    return state.standing == "failed" or state.reason in (Reason.TEAM_REMOVED, Reason.LINE_CHANGED)


def _news_of(app: App, state: EntryState, outcomes: Outcomes) -> str:
    if state.status == "refused" and not state.pending:
        return (
            f"{state.name} is not offered, because it fails its checks. "
            f"See `rematch library show {state.name}`."
        )
    if time.time() - state.changed > _NEWS_SECONDS:
        return ""
    if _was_retired(state):
        return (
            f"{state.name} was retired: {state.cause}. "
            f"In a terminal, `rematch library undo {state.name}` brings it back."
        )
    if rule := edited_rule(app, state):
        return (
            f"{state.name} is retired, since you edited the rule that it enforced. "
            f"`rematch enforce {rule.name}` makes a new hook."
        )
    if state.status == "stale":
        return f"{state.name} is stale, and has to earn its place again: {state.cause}."
    if state.status == "kept":
        return f"{state.name} is kept: {state.cause}. Effect: {outcomes.of(state).effect}."
    typed_in = all(item.session.startswith("rematch/") for item in state.evidence)
    is_learned = not typed_in and state.made_by is not Origin.TEAM
    if state.status == "provisional" and not state.pending and is_learned:
        if state.made_by is Origin.TRANSFER:
            verb = "brought from a similar repository"
        else:
            verb = "learned"
        return f"{state.name} was {verb}: {app.library.report(state).description}"
    return ""
