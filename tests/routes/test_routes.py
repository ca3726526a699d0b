import json
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support.environments import program_in

UV, PIPX = ([sys.executable, "-m", name] for name in ("uv", "pipx"))


@pytest.fixture
def venv(sandbox, run):
    run(sys.executable, "-m", "venv", sandbox.folder / "venv")
    return lambda name: program_in(sandbox.folder / "venv", name)


def origins(run, rematch):
    plugins = json.loads(run(rematch, "plugins", "ls", "--json"))
    assert [plugin for plugin in plugins if plugin["state"] != "active"] == []
    return {plugin["name"]: plugin["distribution"] for plugin in plugins}


def check_main_job(run, rematch):
    assert set(origins(run, rematch).values()) == {"rematch-core"}
    assert "use-shared-client is kept" in run(rematch, "demo")


def check_a_plugin_goes_in_and_out(sandbox, run, rematch):
    """Returns what installing printed."""
    run(rematch, "plugins", "new", "no-todo", "--kind", "lint-rule")
    said = run(rematch, "plugins", "install", "--editable", "./no-todo[test]")
    assert "3 passed" in run(rematch, "plugins", "test", "no-todo")
    entry = sandbox.write_entry("plan", "When planning, list the steps.", "## Laws\n- TODO\n")
    assert "[no-todo]" in run(rematch, "lint", entry, status=1)
    run(rematch, "plugins", "uninstall", "rematch-no-todo")
    run(rematch, "lint", entry)
    return said


def test_a_wheel_runs_and_each_adapter_goes_in_and_out_by_itself(sandbox, run, source, venv):
    run(*UV, "build", source, "--out-dir", "dist")  # the wheel is built from the source archive
    run(venv("pip"), "install", *sandbox.home.glob("dist/*.whl"))
    adapters = shutil.move(source / "harness_plugins", sandbox.folder / "adapters")
    source.rename(sandbox.folder / "moved away")
    for file in (sandbox.folder / "venv").rglob("*.pth"):
        file.unlink()  # Python skips one that macOS has marked hidden
    rematch = venv("rematch")
    check_main_job(run, rematch)

    files = sorted(Path(adapters).glob("*/pyproject.toml"))
    assert len(files) == 7
    for file in files:
        project = tomllib.loads(file.read_text())["project"]
        ((harness, module),) = project["entry-points"]["rematch"].items()
        code = f"import rematch_core, {module} as plugin; print(plugin.__file__)"
        where = [venv("python"), "-c", code]
        run(venv("pip"), "install", file.parent)
        assert origins(run, rematch)[harness] == project["name"]
        assert "rematch-bundled" not in run(*where)
        run(rematch, "install", harness)
        assert "use-shared-client is kept" in run(rematch, "demo")
        run(venv("pip"), "uninstall", "--yes", project["name"])
        assert "rematch-bundled" in run(*where)
        assert "not installed" not in run(rematch, "uninstall", harness)
    check_main_job(run, rematch)


def test_a_git_url(sandbox, run, source, venv):
    url = f"git+{source.as_uri()}"
    run(venv("pip"), "install", url)
    check_main_job(run, venv("rematch"))
    check_a_plugin_goes_in_and_out(sandbox, run, venv("rematch"))
    run(venv("rematch"), "plugins", "install", f"{url}#subdirectory=harness_plugins/pi")
    assert origins(run, venv("rematch"))["pi"] == "rematch-pi"
    run(venv("rematch"), "plugins", "uninstall", "pi")
    assert origins(run, venv("rematch"))["pi"] == "rematch-core"


@pytest.mark.parametrize(
    "install",
    [
        pytest.param([*PIPX, "install", "--backend", "pip"], id="pipx on pip"),
        pytest.param([*PIPX, "install", "--backend", "uv"], id="pipx on uv"),
        pytest.param([*UV, "tool", "install"], id="uv tool"),
    ],
)
def test_a_tool_manager(sandbox, run, source, install):
    run(*install, source)
    source.rename(sandbox.folder / "moved away")
    rematch = shutil.which("rematch", path=sandbox.folder / "commands")
    check_main_job(run, rematch)
    assert "lint rule no-todo" in check_a_plugin_goes_in_and_out(sandbox, run, rematch)
