"""A hook whose rule was edited in its folder, where no command is there to withdraw it."""

from functools import partial

from rematch_core.api import App, EntryState, Reason, Run
from rematch_plugins.library.reworded import outdates
from rematch_plugins.reflection.hooks import hooks_of
from rematch_plugins.reflection.lessons.records import is_superseded


def retire_outdated_hooks(app: App, run: Run) -> None:
    edited = {row.entry for row in app.journal.rows(event="edited")}
    for state in app.library.entries():
        if state.id in edited and state.kind == "skill" and state.live:
            retire_outdated_hooks_of(app, state)


def retire_outdated_hooks_of(app: App, rule: EntryState) -> None:
    """A hook stays if its rule's line was only polished."""
    for hook in hooks_of(app, rule):
        if hook.live and hook.allows("retire", "rematch") and is_outdated(app, hook, rule):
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


def is_outdated(app: App, hook: EntryState, rule: EntryState) -> bool:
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
    ends_it = partial(no_longer_enforces, app, hook)
    was_changed = any(map(ends_it, befores, afters))
    return was_changed and ends_it(befores[0], app.library.report(rule).description)


def no_longer_enforces(app: App, hook: EntryState, before: str, line: str) -> bool:
    """Whether a hook that was made for `before` does not fit `line`."""
    calls = {"hook": app.library.content(hook, hook.last_good).spec.hook}
    return bool(before) and before != line and outdates(calls, before, line)
