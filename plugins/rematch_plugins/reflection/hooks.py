"""The hooks that enforce a lesson."""

from rematch_core.api import App, EntryState


def hooks_of(app: App, state: EntryState) -> list[EntryState]:
    """Declined ones too, so that they are not proposed again."""
    hooks = [other for other in app.library.entries(state.branch) if other.kind == "hook"]
    return [hook for hook in hooks if app.library.report(hook).enforces in (state.name, state.id)]
