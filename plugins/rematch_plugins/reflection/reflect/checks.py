"""Trying a proposal on lint, and its predicates on the calls and the repository that it
came from.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rematch_core.api import (
    App,
    BadPattern,
    Edit,
    Finding,
    LintContext,
    Matcher,
    Proposal,
    ToolCall,
    WhenSpec,
    plain,
    repository_has,
    run_lint,
)
from rematch_plugins.reflection.reflect.edits import draft

_CALL_KEYS = {"tool", "command", "path", "content"}


def lint_edit(app: App, edit: Edit, branch: str, quotes: Sequence[str] = ()) -> list[Finding]:
    """What the gate will find."""
    if edit.proposal is None:
        return []
    entry, home = draft(app, edit, edit.proposal, branch)
    used = app.library.budget_used(home, edit.target if edit.action == "amend" else "")
    return run_lint(app.plugins, entry, LintContext(tuple(quotes), used))


def misfits(edit: Edit, calls: Mapping[str, ToolCall], top: Path | None) -> dict[str, str]:
    """What is wrong, by the key that is at fault: `repo_has`, `when`, `mistake` or `omission`."""
    proposal = edit.proposal
    if proposal is None:
        return {}
    found = dict(_bad_patterns(proposal))
    for glob in proposal.when.repo_has or ():
        if top and not repository_has(top, glob):
            found["repo_has"] = (
                f"`repo_has` names {glob}, which this repository lacks, so it would not be offered."
            )
    with suppress(BadPattern):
        found |= _unmatched(edit, proposal, calls)
    return found


def without_misfits(edit: Edit, faults: Mapping[str, str]) -> Edit:
    """The lesson is worth more than a predicate that is known to be wrong."""
    if edit.proposal is None:
        return edit
    dropped = {"repo_has"} & set(faults)
    if "when" in faults:
        dropped |= _CALL_KEYS
    when = {key: value for key, value in plain(edit.proposal.when).items() if key not in dropped}
    update: dict[str, object] = {key: None for key in ("mistake", "omission") if key in faults}
    update["when"] = WhenSpec.model_validate(when or {"always": True})
    return replace(edit, proposal=edit.proposal.model_copy(update=update))


def _bad_patterns(proposal: Proposal) -> Iterator[tuple[str, str]]:
    specs = [("when", plain(proposal.when)), ("mistake", plain(proposal.mistake))]
    specs += [("omission", spec) for spec in plain(proposal.omission).values()]
    for key, spec in specs:
        try:
            Matcher(spec)
        except BadPattern as error:
            yield key, f"`{key}` has a pattern that cannot be used: {error}."


def _unmatched(
    edit: Edit, proposal: Proposal, calls: Mapping[str, ToolCall]
) -> Iterator[tuple[str, str]]:
    offending = calls.get(edit.offending)
    corrected = calls.get(edit.corrected)
    when = Matcher(plain(proposal.when))
    mistake = Matcher(plain(proposal.mistake))
    if proposal.omission:
        # What put an omission right is the missing call. Its situation is earlier work.
        if corrected and not Matcher(plain(proposal.omission.expect)).matches(corrected):
            yield "omission", "`omission.expect` does not match the corrected call."
    elif when.describes_calls and offending and not any(map(when.matches, calls.values())):
        yield "when", "`when` matches no call of the turns before and after the user's words."
    if mistake.describes_calls and offending and not mistake.matches(offending):
        yield "mistake", "`mistake` does not match the offending call."
    if mistake.describes_calls and corrected and mistake.matches(corrected):
        yield "mistake", "`mistake` matches the corrected call too."
