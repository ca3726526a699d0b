"""Which entries are worth the user's decision."""

from rematch_core.api import App, EntryState, Harness, HookMode, Origin


def can_run(app: App, state: EntryState, hosts: list[Harness]) -> bool:
    """Whether one of `hosts` has all that the hook's mode needs."""
    name = app.library.report(state).hook.get("mode")
    modes = [mode for mode in app.plugins.all(HookMode) if mode.name == name]
    return any(mode.needs <= host.capabilities for mode in modes for host in hosts)


def is_of_no_use(app: App, state: EntryState) -> bool:
    """A built-in hook that no installed host can run. It is offered once one can."""
    if state.made_by is not Origin.BUILT_IN or not state.current.sound:
        return False
    hosts = app.installed_harnesses()
    return bool(hosts) and not can_run(app, state, hosts)


def waits_for_approval(app: App, state: EntryState) -> bool:
    """It is pending, and approving it would change something."""
    return bool(state.pending) and not is_of_no_use(app, state)
