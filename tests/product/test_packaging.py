import subprocess
import sys
import tomllib
import zipfile

from support.places import PROJECT

ADAPTERS = sorted(path.parent for path in PROJECT.glob("harness_plugins/*/pyproject.toml"))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def wheel(folder, out):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", out],
        cwd=folder,
        check=True,
    )
    with zipfile.ZipFile(next(out.glob("*.whl"))) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def test_each_adapter_declares_the_same_entry_point_as_its_bundled_copy():
    root = project(PROJECT)
    assert len(ADAPTERS) == 7
    for adapter in map(project, ADAPTERS):
        assert adapter["entry-points"]["rematch"].items() <= root["entry-points"]["rematch"].items()
        assert adapter["version"] == root["version"]
        # pip would ask the index for rematch-core, a name that is not ours
        assert adapter["dependencies"] == []


def test_the_wheels_hold_every_source_file_and_no_file_has_two_owners(tmp_path):
    root = wheel(PROJECT, tmp_path / "root")
    for adapter in ADAPTERS:
        own = wheel(adapter, tmp_path / adapter.name)
        assert own
        assert not own & root
        assert {f"rematch-bundled/{name}" for name in own} <= root
    for base in ("rematch_core/src", "plugins", "harness_plugins/kit"):
        files = [
            path
            for path in (PROJECT / base).rglob("*")
            if path.is_file() and "__pycache__" not in path.parts
        ]
        assert {path.relative_to(PROJECT / base).as_posix() for path in files} <= root


def test_the_demo_runs_the_loop_and_leaves_nothing_behind(sandbox):
    output = sandbox.run("demo").stdout
    assert "made up and the model's replies are canned" in output
    assert '"why is this not using the shared client?"' in output
    assert output.count("denied: After changing src/, run `pnpm test`") == 1
    assert "use-shared-client is kept: broken in 0 of 4 sessions\n     no-objection" in output
    assert "test-before-commit is provisional: broken in 1 of 1 session\n     too-early" in output
    assert [*sandbox.home.iterdir(), *(sandbox.folder / "tmp").iterdir()] == []
