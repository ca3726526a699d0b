"""Uninstalling after the root, and with it the record of what was installed, has been deleted."""

import shutil

import pytest


def files(sandbox):
    return [path for path in sandbox.home.rglob("*") if path.is_symlink() or path.is_file()]


@pytest.mark.parametrize(
    "name", ["claude-code", "codex", "copilot", "gemini", "omp", "opencode", "pi"]
)
def test_nothing_is_left_in_the_host(sandbox, name):
    before = files(sandbox)
    sandbox.run("install", name)
    shutil.rmtree(sandbox.root.path)
    assert "Remove" in sandbox.run("uninstall", name, "--dry-run").stdout
    assert "Removed" in sandbox.run("uninstall", name).stdout
    assert files(sandbox) == before
    assert not sandbox.root.path.exists()


def test_every_omp_profile_is_cleared(sandbox):
    before = files(sandbox)
    sandbox.env["OMP_PROFILE"] = "work"
    sandbox.run("install", "omp")
    del sandbox.env["OMP_PROFILE"]
    shutil.rmtree(sandbox.root.path)
    sandbox.run("uninstall", "omp")
    assert files(sandbox) == before


def test_a_link_that_leads_elsewhere_stays(sandbox):
    link = sandbox.home / ".claude" / "skills" / "rematch"
    link.parent.mkdir(parents=True)
    link.symlink_to(sandbox.home / "mine")
    assert "was not installed" in sandbox.run("uninstall", "claude-code").stdout
    assert link.is_symlink()
