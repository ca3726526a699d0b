"""Trying a proposal's predicates on the trace and the repository that it came from."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from rematch_core.api import (
    BadPattern,
    Edit,
    Matcher,
    Proposal,
    ToolCall,
    WhenSpec,
    plain,
    repository_has,
)


def misfits(edit: Edit, calls: Mapping[str, ToolCall], top: Path | None) -> dict[str, str]:
    """What is wrong, by the key that is at fault: `repo_has`, `when` or `mistake`."""
    found = {}
    if edit.proposal and top:
        for glob in edit.proposal.when.repo_has or ():
            if not repository_has(top, glob):
                found["repo_has"] = (
                    f"`repo_has` names {glob}, which this repository lacks, "
                    "so it would not be offered."
                )
    # Lint reports a pattern that does not compile.
    with suppress(BadPattern):
        if edit.proposal:
            found |= _unmatched(edit.proposal, calls.get(edit.offending), calls.get(edit.corrected))
    return found


def _unmatched(
    proposal: Proposal, offending: ToolCall | None, corrected: ToolCall | None
) -> Iterator[tuple[str, str]]:
    when = Matcher(plain(proposal.when))
    mistake = Matcher(plain(proposal.mistake))
    shown = [call for call in (offending, corrected) if call]
    if when.describes_calls and shown and not any(map(when.matches, shown)):
        yield "when", "`when` matches neither the offending call nor the corrected one."
    if mistake.describes_calls and offending and not mistake.matches(offending):
        yield "mistake", "`mistake` does not match the offending call."
    if mistake.describes_calls and corrected and mistake.matches(corrected):
        yield "mistake", "`mistake` matches the corrected call too."


def without_misfits(proposal: Proposal, faults: Mapping[str, str]) -> Proposal:
    """The lesson is worth more than a predicate that is known to be wrong; the
    classifier can count it instead.
    """
    dropped = {"repo_has"} & set(faults) | (
        {"tool", "command", "path", "content"} if "when" in faults else set()
    )
    when = {key: value for key, value in plain(proposal.when).items() if key not in dropped} or {
        "always": True
    }
    mistake = None if "mistake" in faults else proposal.mistake
    return proposal.model_copy(update={"when": WhenSpec.model_validate(when), "mistake": mistake})
