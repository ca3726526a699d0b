"""Any one plugin can be disabled, and takes only its own feature with it."""

import tomllib

import pytest

from rematch_core.api import ALL_PHASES, Run, run_phases, run_setup
from rematch_core.plugins import Plugins
from support.places import PROJECT

PYPROJECT = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
HISTORY = PROJECT / "tests" / "fixtures" / "corrected_sessions"
EVERYTHING = Plugins((), pytest.fail)
#: Without one of these, the sessions are not read, or no lesson is made, or none passes the gate.
NEEDED_TO_LEARN = {
    "claude-code",
    "import",
    "reflect",
    *(f"lint-{rule}" for rule in EVERYTHING.required_rules),
}
#: `reflect` asks for these, and says so when one is missing.
ASKED_FOR = {"flagger", "embedded-editor"}


@pytest.mark.parametrize("name", PYPROJECT["project"]["entry-points"]["rematch"])
def test_the_rest_still_loads_and_learns(sandbox, name):
    with sandbox.app() as app:
        app.save_settings({"disabled_plugins": [name]})
        for other in app.plugins.found.keys() - {name}:
            assert set(app.plugins.found[other].provides) >= set(EVERYTHING.found[other].provides)
        run_setup(app)
        run = Run(history=True, paths=[HISTORY], use_model=False)
        run_phases(app, ALL_PHASES, run)
        app.sections("status")
        learned = [state for state in app.library.entries() if state.kind == "skill" and state.live]
    assert not sandbox.root.log_file.exists()
    if name in NEEDED_TO_LEARN:
        assert learned == []
    elif name in ASKED_FOR:
        (warning,) = sandbox.warnings
        assert "No plugin provides" in warning
    else:
        assert learned
        assert sandbox.warnings == []
