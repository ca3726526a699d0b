"""What `doctor` says of a hook that keeps crashing."""

from collections.abc import Iterator

from rematch_core.api import App, Item, Snapshot, recent_crashes

#: One crash may be the fault of one odd event.
_KEEPS_CRASHING = 3


def crashing_hooks(app: App) -> Iterator[Item]:
    entries = Snapshot.read(app.root).entries if app.root.snapshot.exists() else []
    for hook in (entry for entry in entries if entry.hook):
        errors = recent_crashes(app.root, hook)
        if len(errors) >= _KEEPS_CRASHING:
            text = (
                f"The hook {hook.name} keeps crashing ({errors[-1]}), so it does nothing. "
                f"Upgrade the plugin of its mode, {hook.hook['mode']}. See {app.root.log_file}."
            )
            yield Item(text, "hooks", {"fix": f"rematch library disable {hook.name}"})
