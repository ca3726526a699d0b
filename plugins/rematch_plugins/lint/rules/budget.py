"""Rule `budget`: more always-on text than a branch may have."""

from collections.abc import Iterator

from rematch_core.api import AGENT, BUDGET, FRAGMENT, SKILL, Entry, Finding, LintContext


def check(entry: Entry, context: LintContext) -> Iterator[Finding]:
    if entry.is_one_line:
        return  # if the offer has no room for it, `remind` delivers it
    own = entry.always_on
    excess = own + context.budget_used - BUDGET
    if own and excess > 0:
        largest = max((SKILL, FRAGMENT), key=lambda path: len(entry.text(path)))
        yield Finding(
            f"Always-on text is {excess:,} bytes over the repository's budget of {BUDGET:,}: "
            f"this entry has {own:,} "
            f"and the others {context.budget_used:,}. "
            "Shorten it, merge it with another, or move text into units/.",
            largest if largest in entry.files else AGENT,
        )
