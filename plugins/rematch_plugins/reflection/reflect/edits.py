"""What an editor's answer may do to the library, and taking it to the gate."""

from collections.abc import Sequence
from dataclasses import replace

from rematch_core.api import (
    ACTIVE,
    DETAILS,
    SHARED,
    SPEC,
    App,
    Edit,
    Entry,
    EntryState,
    Evidence,
    LintContext,
    Proposal,
    Reason,
    parse_object,
    plain,
    pretty_json,
    run_lint,
)
from rematch_plugins.kit.related import signature
from rematch_plugins.kit.variants import replace_spec
from rematch_plugins.reflection.hooks import hooks_of

#: The keys of `when` that an editor does not write, and so does not remove.
_NARROWING = ("harness", "model", "except_model", "os", "repo_has")
#: The keys of `entry.json` that an amendment states anew.
_RESTATED = ("mistake", "omission", "transfer", "written")


def rule_on(app: App, edit: Edit, branch: str, *, human: bool) -> Edit:
    """The edit to make, whatever the model was told."""
    if edit.proposal is None:
        return edit
    for state in app.library.entries(branch, SHARED):
        is_rewritten = state.id == edit.target and state.standing in ACTIVE
        if not is_rewritten and _is_twin(app, state, edit.proposal):
            return _repeat(edit, state)
    if not edit.target:
        return edit
    target = app.library.get(edit.target)
    if edit.action == "amend" and (target.pinned or target.standing not in ACTIVE):
        return _repeat(edit, target)
    # One repository's exception does not overturn a shared lesson, and a failed command overturns
    # nothing.
    is_exception = target.branch == SHARED and not edit.proposal.transfer
    if is_exception or not human or target.standing not in ACTIVE:
        return replace(edit, action="add", target="")
    return edit


def apply_edit(
    app: App, edit: Edit, branch: str, origin: str, evidence: Sequence[Evidence]
) -> EntryState:
    """What lint refuses is held for the user, so that no lesson is dropped in silence."""
    if edit.proposal is None:
        return app.gate.add_evidence(edit.target, evidence)
    entry, home = draft(app, edit, edit.proposal, branch)
    if edit.action != "amend":
        state = app.gate.stage(entry, home, origin, evidence, hold=True)
        if edit.action == "supersede" and state.live:
            supersede(app, app.library.get(edit.target), state)
        return state
    before = app.library.report(app.library.get(edit.target))
    state = app.gate.amend(edit.target, entry, evidence, hold=True)
    if state.current.findings:
        return state
    after = app.library.report(state)
    changed = (before.mistake, before.omission) != (after.mistake, after.omission)
    if (edit.narrows or changed) and not state.pending:
        # Its hook would go on denying what the user has just allowed.
        _retire(app, hooks_of(app, state), state)
    return app.gate.move(state.id, home, "rematch", Reason.ABOUT_THE_USER)


def draft(app: App, edit: Edit, proposal: Proposal, branch: str) -> tuple[Entry, str]:
    """The content that the edit would store, and its branch.

    An amendment keeps what a proposal cannot state.
    """
    if edit.action != "amend":
        return proposal.to_entry(edit.ext), SHARED if proposal.transfer else branch
    target = app.library.get(edit.target)
    old = app.library.content(target)
    kept = {"name": target.name, "details": proposal.details or old.text(DETAILS)}
    new = proposal.model_copy(update=kept).to_entry(edit.ext)
    before = parse_object(old.files.get(SPEC, b"{}"), SPEC)
    after = parse_object(new.files[SPEC], SPEC)
    after["when"] = _narrowing(before) | after["when"]
    spec = {key: value for key, value in before.items() if key not in _RESTATED} | after
    files = {**old.files, **new.files, SPEC: pretty_json(spec).encode()}
    return Entry(target.name, files), SHARED if proposal.transfer else target.branch


def add_predicates(app: App, state: EntryState, proposal: Proposal) -> None:
    """Give an entry the predicates of `proposal`, if they pass lint, and leave its text alone."""
    content = app.library.content(state)
    before = parse_object(content.files[SPEC], SPEC)
    predicates = {key: plain(getattr(proposal, key)) for key in ("mistake", "omission")}
    spec = before | {key: value for key, value in predicates.items() if value}
    spec["when"] = _narrowing(before) | plain(proposal.when)
    entry = replace_spec(content, spec)
    if spec != before and not run_lint(app.plugins, entry, LintContext()):
        typed = [item for item in state.evidence if item.human and app.sessions.get(item.session)]
        app.gate.amend(state.id, entry, typed[-1:], hold=True)


def supersede(app: App, old: EntryState, new: EntryState) -> None:
    """A hook that enforced the old lesson would deny what the user now asks for, so it goes too."""
    _retire(app, [old, *hooks_of(app, old)], new)


def _retire(app: App, states: Sequence[EntryState], successor: EntryState) -> None:
    cause = Reason.SUPERSEDED.cause(entry=successor.id)
    for state in states:
        if state.allows("retire", "rematch"):
            app.gate.change(state.id, "retire", "rematch", cause)


def _narrowing(spec: dict[str, dict[str, object]]) -> dict[str, object]:
    return {key: value for key, value in (spec.get("when") or {}).items() if key in _NARROWING}


def _repeat(edit: Edit, state: EntryState) -> Edit:
    return replace(edit, action="repeat", proposal=None, target=state.id)


def _is_twin(app: App, state: EntryState, proposal: Proposal) -> bool:
    """The same trigger line, word for word, or the same mistake in the same situation
    under the same name.
    """
    if state.kind != "skill":
        return False
    report = app.library.report(state)
    if signature(report.description) == signature(proposal.description):
        return True
    same_calls = (report.when, report.mistake) == (plain(proposal.when), plain(proposal.mistake))
    return same_calls and bool(report.mistake) and state.name == proposal.name
