"""A hook whose rule was edited in its folder, where no command is there to withdraw it."""

from functools import partial

from rematch_core.api import App, EntryState, Json, Reason, Run
from rematch_plugins.library.reworded import outdates
from rematch_plugins.reflection.embedded.notes import still_says
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.lessons.records import is_superseded


def retire_outdated_hooks(app: App, run: Run) -> None:
    edited = {row.entry for row in app.journal.rows(event="edited")}
    for state in app.library.entries():
        if state.id in edited and state.kind == "skill" and state.live:
            retire_outdated_hooks_of(app, state)


def retire_outdated_hooks_of(app: App, rule: EntryState) -> None:
    """Nobody saw the edit, so a hook stays if its rule's line was only polished."""
    for hook in hooks_of(app, rule):
        if hook.live and hook.allows("retire", "rematch") and _is_outdated(app, hook, rule):
            app.gate.change(hook.id, "retire", "rematch", Reason.SUPERSEDED.cause(entry=rule.id))


def edited_rule(app: App, hook: EntryState) -> EntryState | None:
    """The rule that a retired hook enforced, if an edit of that rule is what retired it."""
    if hook.kind != "hook" or not is_superseded(hook):
        return None
    rule = app.journal.state(hook.successor)
    if rule is None or app.library.report(hook).enforces not in (rule.name, rule.id):
        return None
    changes = [row for row in app.journal.rows(rule.id) if "revision" in row.data]
    return rule if changes[-1].event == "edited" else None


def _is_outdated(app: App, hook: EntryState, rule: EntryState) -> bool:
    """By the rule as it stood when the user last had a say about the hook."""
    decisions = (row for row in app.journal.rows(hook.id) if row.actor == "user")
    decided = max((row.at for row in decisions), default=hook.created)
    edits = [row for row in app.journal.rows(rule.id, "edited") if row.at > decided]
    if not edits:
        return False
    lines = app.library.descriptions()
    befores = [lines.get((rule.id, row.data.get("parent", "")), "") for row in edits]
    afters = [lines.get((rule.id, row.data["revision"]["hash"]), "") for row in edits]
    # A later rewording by rematch is no edit, and an edit that was undone is none either.
    calls = {"hook": app.library.content(hook, hook.last_good).spec.hook}
    says_otherwise = partial(_says_otherwise, calls)
    was_changed = any(map(says_otherwise, afters, befores))
    return was_changed and says_otherwise(app.library.report(rule).description, befores[0])


def _says_otherwise(calls: Json, line: str, before: str) -> bool:
    return bool(before) and (not still_says(line, before) or outdates(calls, before, line))
