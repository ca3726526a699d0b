"""Knowing, with no model, that a correction repeats one of the repository's rules."""

from rematch_core.api import ACTIVE, EntryState, Library, Matcher, Origin, Report, ToolCall
from rematch_plugins.kit.related import signature
from rematch_plugins.reflection.embedded.rules import Rule, rule_in


def repeats_team_rule(library: Library, state: EntryState, words: str, rule: Rule | None) -> bool:
    """A rule that the agent is not told must not take the place of the user's own."""
    if state.made_by is not Origin.TEAM or state.kind != "skill" or state.standing not in ACTIVE:
        return False
    report = library.report(state)
    is_told = signature(report.description) in signature(report.written.get("text", ""))
    if report.findings or not (state.live or is_told):
        return False
    if signature(words) == signature(report.description):
        return True
    return rule is not None and (_states(report, rule) or _tells_apart(report, rule))


def _states(report: Report, rule: Rule) -> bool:
    theirs = rule_in(report.description)
    return theirs is not None and (theirs.good, theirs.bad) == (rule.good, rule.bad)


def _tells_apart(report: Report, rule: Rule) -> bool:
    """It names what the user asks for, and its mistake is what the user objects to."""
    named = f" {signature(report.description)} "
    if not report.mistake or any(
        f" {signature(word)} " not in named for word in rule.good.split()[:1]
    ):
        return False
    mistake = Matcher(report.mistake)
    wrong = [rule.bad, f"{rule.bad} x"]
    # "Use pnpm, not npm" is about whatever the rule has npm do.
    if " " not in rule.bad:
        wrong += [f"{rule.bad} {word} x" for word in signature(str(report.mistake)).split()]
    if not any(mistake.matches(_call(rule, text)) for text in wrong):
        return False
    return not (rule.good and mistake.matches(_call(rule, f"{rule.good} x")))


def _call(rule: Rule, text: str) -> ToolCall:
    if rule.extension:
        return ToolCall(tool="edit", paths=[f"src/file{rule.extension}"], content=text)
    return ToolCall(tool="shell", command=text)
