from collections import Counter

from rematch_core.api import App, EntryState, Origin, plural, say, say_json
from rematch_plugins.counting.wins import is_kept_by_use
from rematch_plugins.kit.options import AsJson
from rematch_plugins.kit.terminal import describe_traces

#: The origins of entries that come from a correction. The others were written, imported or
#: recovered.
_LEARNED = (Origin.MODEL, Origin.EMBEDDED, Origin.REVIEW)


def status(app: App, as_json: AsJson = False) -> None:
    """Show how many skills were kept from real use, what waits for you, and what is stored."""
    app.take_in_edits()
    states = app.library.entries()
    kept = [state for state in states if state.kind == "skill" and state.status == "kept"]
    kept = [
        state for state in kept if is_kept_by_use(state.origin, app.votes.counts(state)["clean"])
    ]
    by_id = {state.id: state for state in states}
    learned = sum(_is_learned(state, by_id) for state in kept)
    statuses = Counter(state.status for state in states)
    pending = sum(bool(state.pending) for state in states)
    totals = app.sessions.totals()
    items = app.sections("status")
    installed = [harness.name for harness in app.installed_harnesses()]
    if as_json:
        own = {
            "skills_kept": len(kept),
            "enabled": app.policy.enabled,
            "entries": statuses,
            "pending": pending,
        }
        stored = {"traces": totals, "installed": installed, "root": str(app.root.path)}
        say_json(own | stored | {item.key: item.data for item in items if item.key})
        return
    say(
        f"Skills kept from real use: {len(kept)}"
        + (f" ({learned} learned from corrections)" if kept else "")
    )
    if not app.policy.enabled:
        say("rematch is off. Run `rematch on` to start again.")
    say(
        "Library: "
        f"{', '.join(f'{count} {name}' for name, count in sorted(statuses.items())) or 'empty'}"
    )
    if pending:
        say(f"Waiting for approval: {plural(pending, 'entry', 'entries')}. See `rematch review`.")
    say(f"Traces: {describe_traces(totals)}")
    say(f"Installed in: {', '.join(installed) or 'no host yet. Run `rematch init`.'}")
    for item in items:
        say(item.text)
    say(f"Root: {app.root.path}")


def _is_learned(state: EntryState, by_id: dict[str, EntryState]) -> bool:
    while (original := by_id.get(state.source)) and original.created < state.created:
        state = original
    return state.made_by in _LEARNED
