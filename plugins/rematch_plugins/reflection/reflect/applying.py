"""Taking an editor's answer to the gate."""

from collections.abc import Sequence

from rematch_core.api import (
    SHARED,
    SPEC,
    App,
    Edit,
    Entry,
    EntryState,
    Evidence,
    Proposal,
    Reason,
    parse_object,
    pretty_json,
)

#: The keys of `when` that an editor does not write, and so does not remove.
_NARROWING = ("harness", "model", "except_model", "os")


def apply_edit(
    app: App, edit: Edit, branch: str, origin: str, evidence: Sequence[Evidence]
) -> EntryState:
    """What lint refuses is held for the user, so that no lesson is dropped in silence."""
    if edit.proposal is None:
        return app.gate.add_evidence(edit.target, evidence)
    entry, home = draft(app, edit, edit.proposal, branch)
    if edit.action == "amend":
        state = app.gate.amend(edit.target, entry, evidence, hold=True)
        if edit.narrows and not state.pending:
            _retire_for(app, _hooks_of(app, state), state)
        return (
            state
            if state.current.findings
            else app.gate.move(state.id, home, "rematch", Reason.ABOUT_THE_USER)
        )
    state = app.gate.stage(entry, home, origin, evidence, hold=True)
    if edit.action == "supersede" and state.live:
        old = app.library.get(edit.target)
        _retire_for(app, [old, *_hooks_of(app, old)], state)
    return state


def draft(app: App, edit: Edit, proposal: Proposal, branch: str) -> tuple[Entry, str]:
    """The content that the edit would store, and its branch.

    An amendment keeps what a proposal cannot state.
    """
    if edit.action != "amend":
        return proposal.to_entry(edit.ext), SHARED if proposal.transfer else branch
    target = app.library.get(edit.target)
    old = app.library.content(target)
    new = proposal.model_copy(update={"name": target.name}).to_entry(edit.ext)
    before, after = (parse_object(entry.files.get(SPEC, b"{}"), SPEC) for entry in (old, new))
    after["when"] |= {
        key: value for key, value in (before.get("when") or {}).items() if key in _NARROWING
    }
    spec = {
        key: value for key, value in before.items() if key not in ("mistake", "transfer")
    } | after
    files = {**old.files, **new.files, SPEC: pretty_json(spec).encode()}
    return Entry(target.name, files), SHARED if proposal.transfer else target.branch


def _hooks_of(app: App, old: EntryState) -> list[EntryState]:
    """A hook that enforced a lesson before it was replaced or narrowed would deny what
    the user now asks for.
    """
    return [
        s
        for s in app.library.entries(old.branch)
        if app.library.report(s).enforces in (old.name, old.id)
    ]


def _retire_for(app: App, states: Sequence[EntryState], new: EntryState) -> None:
    for state in states:
        if app.gate.allows(state, "retire", "rematch"):
            app.gate.change(state.id, "retire", "rematch", Reason.SUPERSEDED.cause(entry=new.id))
