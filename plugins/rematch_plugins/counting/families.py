"""Splitting an entry that works on one model family and not on another."""

from collections import Counter, defaultdict
from contextlib import suppress

from rematch_core.api import ACTIVE, App, Ballot, EntryState, Origin, Reason, Refused, Run
from rematch_plugins.counting.model_family import family, family_pattern
from rematch_plugins.counting.verdicts import is_plain_text, judge, living_evidence
from rematch_plugins.kit.variants import with_spec

STEP = "family-split"
#: The sessions that it takes to say that an entry is clean on a family, and that it recurs on one.
ENOUGH = 2
_RECENT_SESSIONS = 60


def split_families(app: App, run: Run) -> None:
    with app.votes.news_for(STEP) as changed:
        for state in map(app.library.get, changed):
            if not _may_split(app, state):
                continue
            if failing := failing_family(app.votes.latest(state, _RECENT_SESSIONS)):
                with suppress(Refused), app.store.transaction():
                    _split(app, state, failing)


def _may_split(app: App, state: EntryState) -> bool:
    counted = state.standing in ACTIVE or state.standing == "failed"
    if not counted or state.pinned or not is_plain_text(state):
        return False
    return not app.library.report(state).when.get("model")


def failing_family(ballots: list[Ballot]) -> str:
    """A family on which the entry mostly recurs, if there is another on which it is
    clean and never does.
    """
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for ballot in ballots:
        votes[family(ballot.model)][ballot.vote] += 1
    votes.pop("", None)
    if not any(counts["clean"] >= ENOUGH and not counts["recurrence"] for counts in votes.values()):
        return ""
    for name, counts in votes.items():
        if counts["recurrence"] >= max(ENOUGH, counts["clean"]):
            return name
    return ""


def _split(app: App, state: EntryState, failing: str) -> None:
    """The original goes on for every other family, with their votes.

    The failing one gets a copy and a fresh start.
    """
    content = app.library.content(state)
    pattern = family_pattern(failing)
    evidence = living_evidence(app, state)
    if not any(item.human for item in evidence):
        return
    excepted = "|".join(filter(None, [app.library.report(state).when.get("except_model"), pattern]))
    copy = with_spec(content, name=f"{state.name[:40]}-{failing}", when={"model": pattern})
    app.gate.stage(copy, state.branch, Origin.SPLIT.of(state.id), evidence)
    app.gate.amend(
        state.id,
        with_spec(content, when={"except_model": excepted}),
        evidence,
        cause=f"split from {failing}",
    )
    for ballot in app.votes.of(state):
        if family(ballot.model) == failing:
            app.votes.cast(state.id, ballot._replace(vote="none"), Reason.OTHER_MODEL)
    judge(app, state.id)
