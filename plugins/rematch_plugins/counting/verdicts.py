"""Asking the keep policy for a verdict, and the gate to act on it."""

from rematch_core.api import (
    KEEP_POLICY,
    Action,
    App,
    EntryState,
    Evidence,
    KeepPolicy,
    Origin,
    Reason,
)
from rematch_plugins.counting.wins import awaits_second_win, is_kept_without_votes

_ACTIONS: dict[str, Action] = {"kept": "keep", "failed": "fail", "provisional": "probation"}


def judge(app: App, entry_id: str, changed_since: float = 0.0) -> None:
    """`changed_since` is the time of the oldest ballot that has changed."""
    state = app.library.get(entry_id)
    policy = keep_policy(app)
    # A kept entry's verdict rests on its latest votes, so a new one costs the same however many
    # there are.
    recent = app.votes.latest(state, 3 * policy.memory)
    settled = (
        state.standing == "kept"
        and len(recent) > 2 * policy.memory
        and recent[policy.memory].at < changed_since
    )
    ballots = recent if settled else app.votes.of(state)
    votes = [ballot.vote for ballot in ballots if ballot.vote != "unmeasured"]
    # One that is retired already may since have been replaced, so only the user brings it back.
    if goes_by_effect(app) and rests_on_users_words(state) and state.standing != "failed":
        votes = ["none" if vote == "recurrence" else vote for vote in votes]
    standing, cause = policy.verdict(votes, kept=settled or is_kept_without_votes(app, state))
    if standing == "kept" and awaits_second_win(app, state):
        standing = "provisional"
        cause = Reason.AWAITS_SECOND_WIN
    if state.allows(_ACTIONS[standing], "rematch"):
        app.gate.change(state.id, _ACTIONS[standing], "rematch", cause)


def keep_policy(app: App) -> KeepPolicy:
    policy: KeepPolicy = app.provide(KEEP_POLICY)
    return policy


def goes_by_effect(app: App) -> bool:
    """Whether an ignored lesson stays, and only proof spreads one. A policy need not say."""
    return bool(getattr(keep_policy(app), "goes_by_effect", False))


def rests_on_users_words(state: EntryState) -> bool:
    """A rewrite or a copy has another entry's words behind it, until the user says it again.

    A rule of the user's team counts as their own.
    """
    if state.made_by is Origin.TEAM:
        return True
    if state.made_by in (Origin.IMPROVE, Origin.RUN, Origin.TRANSFER):
        return any(item.at > state.created for item in state.users_words)
    return bool(state.users_words)


def living_evidence(app: App, state: EntryState) -> list[Evidence]:
    """What has not been forgotten, to stand behind an entry that is derived from this one."""
    return [item for item in state.evidence if app.sessions.get(item.session)]


def is_plain_text(state: EntryState) -> bool:
    """Whether it is only text that went live by itself.

    Nothing that the user approved is copied or widened.
    """
    now = state.current
    return list(now.parts) == ["text"] and now.quoted and not now.findings
