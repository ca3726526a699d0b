from rematch_core.api import Harness, load_target, run_setup
from rematch_plugins.library.diffs import describe_pending


def test_a_pending_hook_names_the_installed_hosts_that_cannot_run_it(sandbox):
    with sandbox.app() as app:
        run_setup(app)
        for name in ("claude-code", "pi"):
            load_target(app.plugins.get(Harness, name).installer).install(app.root)
        texts = {state.name: describe_pending(app, state)[0] for state in app.library.entries()}
    assert "\nIt cannot run in: claude-code.\n" in texts["tool-output-truncation"]
    assert "cannot run" not in texts["stuck-detector"]
