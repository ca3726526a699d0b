"""What a model's edit may do to the library, whatever the model was told."""

from dataclasses import replace

from rematch_core.api import ACTIVE, SHARED, App, Edit, EntryState, Proposal, plain
from rematch_plugins.kit.related import signature
from rematch_plugins.reflection.reflect.briefing import is_superseded


def rule_on(app: App, edit: Edit, branch: str, at: float, *, human: bool) -> Edit | None:
    """The edit to make for a lesson from the time `at`.

    None if a pinned entry or a later correction overrules it.
    """
    target = app.library.get(edit.target) if edit.target else None
    if edit.proposal is None:
        return edit
    twins = [
        state
        for state in app.library.entries(branch, SHARED)
        if _is_twin(app, state, edit.proposal)
    ]
    # A lesson that only gave way to a later one may come back. One that was declined or did harm
    # may not.
    standing = [
        state
        for state in twins
        if not is_superseded(state) and (state.id != edit.target or not state.live)
    ]
    if standing and not (
        edit.action == "supersede" and all(state.standing in ACTIVE for state in standing)
    ):
        return _repeat(edit, standing[0])
    if target is None:
        return edit
    if target.standing not in ACTIVE and edit.action == "amend":
        return _repeat(edit, target)
    # One repository's exception does not overturn a shared lesson, and a failed command overturns
    # nothing.
    if (
        target.standing not in ACTIVE
        or not human
        or (target.branch == SHARED and not edit.proposal.transfer)
    ):
        return replace(edit, action="add", target="")
    # History is read newest first, so an entry may rest on later words than these.
    later = any(item.at > at for item in target.evidence)
    if edit.action == "amend":
        refused = target.pinned or (later and not _only_adds(app, target, edit.proposal))
        return _repeat(edit, target) if refused else edit
    if target.pinned or later:
        return _repeat(edit, twins[0]) if twins and twins[0].id != target.id else None
    return edit


def _repeat(edit: Edit, state: EntryState) -> Edit:
    return replace(edit, action="repeat", proposal=None, target=state.id)


def _is_twin(app: App, state: EntryState, proposal: Proposal) -> bool:
    """The same trigger line, word for word, or the same mistake in the same situation
    under the same name.
    """
    report = app.library.report(state)
    if signature(report.description) == signature(proposal.description):
        return state.kind == "skill"
    same_calls = (report.when, report.mistake) == (plain(proposal.when), plain(proposal.mistake))
    return (
        state.kind == "skill"
        and same_calls
        and bool(report.mistake)
        and state.name == proposal.name
    )


def _only_adds(app: App, target: EntryState, proposal: Proposal) -> bool:
    old = app.library.content(target)
    new = proposal.to_entry()
    old_lines, new_lines = (
        {entry.description, *entry.document().body.split("\n")} for entry in (old, new)
    )
    return old_lines <= new_lines
