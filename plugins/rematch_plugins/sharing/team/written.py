"""The user's own rules that are a line of an instruction file, once that line has changed."""

from collections.abc import Iterable
from contextlib import suppress

from rematch_core.api import OWN_HARNESS, App, EntryState, Origin, Reason, RematchError, Report
from rematch_plugins.authoring.audit.lines import lines_in
from rematch_plugins.kit.git import Git
from rematch_plugins.kit.related import are_opposite
from rematch_plugins.library.reworded import is_alike, outdates
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.sharing.team.block import line_holding
from rematch_plugins.sharing.team.checkout import Checkout
from rematch_plugins.sharing.team.rules import USUAL_FILES, read_text


def retire_rewritten(app: App, checkout: Checkout, branches: Iterable[str]) -> None:
    """Else the agent would be told the old line beside the new one, and denied for obeying that."""
    for state in app.library.entries(*branches):
        is_own_rule = state.kind == "skill" and state.made_by is not Origin.TEAM
        if not (is_own_rule and state.live and state.allows("retire", "rematch")):
            continue
        report = app.library.report(state, state.last_good)
        # A file that is outside the checkout, or too large, tells nothing.
        with suppress(RematchError, OSError):
            if report.written and _has_lost_its_line(app, checkout, state, report):
                _retire(app, state)


def _has_lost_its_line(app: App, checkout: Checkout, state: EntryState, report: Report) -> bool:
    file = report.written["file"]
    old = report.written["text"]
    own_text = read_text(checkout, file)
    if line_holding(own_text, old) == old:
        return False
    if any(row.reason is Reason.LINE_CHANGED for row in app.journal.rows(state.id)):
        return False  # the user has brought it back
    texts = [read_text(checkout, name) for name in dict.fromkeys([file, *USUAL_FILES])]
    lines = [line.text for text in texts for line in lines_in(text)]
    alike = [line for line in lines if is_alike(old, line)]
    if any(not _says_otherwise(report, old, line) for line in alike):
        return False
    # A lesson that the user also told in a session outlives a line that is merely deleted.
    is_only_the_line = all(item.session.startswith(f"{OWN_HARNESS}/") for item in state.evidence)
    is_deleted = is_only_the_line and bool(own_text)
    return (bool(alike) or is_deleted) and _changed_since(checkout, file, state.created)


def _says_otherwise(report: Report, old: str, line: str) -> bool:
    predicates = {"when": report.when, "mistake": report.mistake, "omission": report.omission}
    present = {key: value for key, value in predicates.items() if value}
    return are_opposite(old, line) or outdates(present, old, line)


def _changed_since(checkout: Checkout, file: str, moment: float) -> bool:
    """A git branch from before the line was written has not changed it."""
    git = Git(checkout.top)
    if git.maybe("status", "--porcelain", "--ignored", "--", file):
        return True
    return int(git.maybe("log", "-1", "--format=%ct", "--", file) or 0) >= int(moment)


def _retire(app: App, rule: EntryState) -> None:
    hooks = [hook for hook in hooks_of(app, rule) if hook.allows("retire", "rematch")]
    with app.store.transaction():
        for state in (rule, *hooks):
            app.gate.change(state.id, "retire", "rematch", Reason.LINE_CHANGED)
