"""What the first release documented or stored by name is still there. Leave its fixtures alone."""

import json
import tomllib
from importlib import import_module

import pytest

from rematch_core.api import load_target
from support.claude_files import Child
from support.places import PROJECT
from support.records import NO_NPM

RELEASED = PROJECT / "tests" / "fixtures" / "releases" / "0.1.0"
NAMES = json.loads((RELEASED / "names.json").read_bytes())
SNAPSHOT = json.loads((RELEASED / "snapshot.json").read_bytes())


@pytest.mark.parametrize("module", NAMES["imports"])
def test_every_name_that_the_docs_or_templates_showed_can_be_imported(module):
    imported = import_module(module)
    assert [name for name in NAMES["imports"][module] if not hasattr(imported, name)] == []


@pytest.mark.parametrize("group", NAMES["entry_points"])
def test_every_entry_point_keeps_its_name(group):
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(NAMES["entry_points"][group]) - set(project["entry-points"][group]) == set()


def test_every_plugin_of_the_release_loads(sandbox):
    found = sandbox.app().plugins.found
    assert {found[name].state for name in NAMES["entry_points"]["rematch"]} == {"active"}


def test_the_adapters_and_hook_modes_that_an_old_snapshot_names_still_load():
    harnesses = SNAPSHOT["harnesses"].values()
    targets = [harness[key] for harness in harnesses for key in ("live", "layout")]
    targets += [mode["handler"] for mode in SNAPSHOT["modes"].values()]
    assert len(targets) == 15
    assert all(load_target(target) for target in targets)


def use_old_snapshot(sandbox, **changes):
    """The release's snapshot, with this root's entries and fingerprints, so that it is
    not rewritten.
    """
    current = json.loads(sandbox.root.snapshot.read_bytes())
    own = {key: current[key] for key in ("journal", "policy", "entries", "folders")}
    sandbox.root.snapshot.write_text(json.dumps(SNAPSHOT | own | changes))


@pytest.fixture
def installed(sandbox, shop):
    sandbox.run("config", "set", "model.runner", "none")
    sandbox.run("install", "claude-code")
    sandbox.create(shop, "no-npm", hook=NO_NPM, approve=True)
    return sandbox


def test_a_session_is_served_from_an_old_snapshot(installed, shop):
    use_old_snapshot(installed)
    with Child(installed, shop) as child:
        child.prompt("no, use pnpm here, not npm")
        assert "Use pnpm." in child.shell("npm install a")
    assert not installed.root.log_file.exists()


def test_a_flagger_that_has_gone_is_replaced_after_one_turn(installed, shop):
    use_old_snapshot(installed, flagger="gone_with_an_upgrade:score")
    with Child(installed, shop) as child:
        child.prompt("hello")
        child.event("Stop")
        installed.settle()
        flagger = json.loads(installed.root.snapshot.read_bytes())["flagger"]
    assert callable(load_target(flagger))
    assert not installed.root.log_file.exists()
